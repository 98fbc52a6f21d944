version: 1
name: lateness
target: late
positive: 1
data: {source: seeds/flights.csv, where: "month <= 9"}
outputs:
  - {emit: dbt, dialect: [duckdb], to: "."}
features:
  hour:
    type: integer
    cuts: [8, 14, 17]
    fit:
      method: tree
      parameters: {min_bins: 3, max_bins: 7, min_samples_leaf: 0.01, cv_folds: 5, strategy: one_se, random_state: 42}
      metric: AUC
      scores:
        - {bins: 3, train: 0.623779, validation: 0.622148, std: 0.005062}
        - {bins: 4, train: 0.633838, validation: 0.633839, std: 0.005191}
        - {bins: 5, train: 0.636565, validation: 0.635716, std: 0.004503}
        - {bins: 6, train: 0.637311, validation: 0.635812, std: 0.004405}
        - {bins: 7, train: 0.638013, validation: 0.636779, std: 0.004463}
      digest: heed827c99a768d7
    statistics:
      strength: {in_sample: 0.252421391, held_out: 0.251415738, z: 27.04, folds: 5}
      bins:
        - {id: 0, rows: 2696, events: 292, rate: 0.1083086053412463, woe: 0.954991658060942, iv: 0.10631894576715728}
        - {id: 1, rows: 6132, events: 1105, rate: 0.18020221787345075, woe: 0.36183421441484764, iv: 0.041571390137159644}
        - {id: 2, rows: 3590, events: 1031, rate: 0.2871866295264624, woe: -0.24405648318304557, iv: 0.012995578377047463}
        - {id: 3, rows: 5059, events: 1765, rate: 0.3488831784937735, woe: -0.5291918939556861, iv: 0.09153547641723009}
        - {id: -3, rows: 0, events: 0, rate: 0.2399153172741317, woe: 0.0, iv: 0.0}
      all_rows: {0: 2747, 1: 6274, 2: 3735, 3: 5290}
      digest: h9aebd50cebe0f38
  carrier:
    type: text
    groups:
      - [AA, DL, US, VX, WN]
      - ["9E", UA]
      - [B6, MQ]
      - [FL]
      - [EV]
    rare: [AS, F9, HA, OO, YV]
    fit:
      method: jenks
      parameters: {min_groups: 3, max_groups: 7, min_samples: 50, min_group_size: 1, strategy: elbow}
      metric: GVF
      scores:
        - {bins: 3, train: 0.904551}
        - {bins: 4, train: 0.964837}
        - {bins: 5, train: 0.983648}
        - {bins: 6, train: 0.994269}
        - {bins: 7, train: 0.996805}
      digest: h533669fffb9a965
    statistics:
      strength: {in_sample: 0.067439904, held_out: 0.063782326, z: 13.78, folds: 5}
      bins:
        - {id: 0, rows: 6336, events: 1207, rate: 0.19049873737373738, woe: 0.29362893096586246, iv: 0.028846946840658545}
        - {id: 1, rows: 3971, events: 904, rate: 0.2276504658776127, woe: 0.06848196839620047, iv: 0.0010465297277664756}
        - {id: 2, rows: 4185, events: 1119, rate: 0.26738351254480286, woe: -0.14520548420604049, iv: 0.005237472609207721}
        - {id: 3, rows: 177, events: 52, rate: 0.2937853107344633, woe: -0.27607381660500074, iv: 0.0008259591436414028}
        - {id: 4, rows: 2706, events: 882, rate: 0.3259423503325942, woe: -0.4265487206983891, iv: 0.031156203938671922}
        - {id: -1, rows: 102, events: 29, rate: 0.28431372549019607, woe: -0.22998022416395747, iv: 0.0003267918534788725}
        - {id: -2, rows: 0, events: 0, rate: 0.2399153172741317, woe: 0.0, iv: 0.0}
        - {id: -3, rows: 0, events: 0, rate: 0.2399153172741317, woe: 0.0, iv: 0.0}
      all_rows: {0: 6488, 1: 4098, 2: 4296, 3: 183, 4: 2874, rare: 107}
      categories: [["9E", 851, 201], [AA, 1758, 333], [AS, 30, 3], [B6, 2880, 768], [DL, 2548, 493],
        [EV, 2706, 882], [F9, 30, 15], [FL, 177, 52], [HA, 14, 2], [MQ, 1305, 351], [OO, 4, 1],
        [UA, 3120, 703], [US, 1057, 187], [VX, 293, 57], [WN, 680, 137], [YV, 24, 8]]
      digest: hee6c6d77fde4974
  origin:
    type: text
    groups:
      - [LGA]
      - [JFK]
      - [EWR]
    fit:
      method: jenks
      parameters: {min_groups: 3, max_groups: 7, min_samples: 50, min_group_size: 1, strategy: elbow}
      metric: GVF
      scores:
        - {bins: 3, train: 1.0}
      digest: had92a023d035512
    statistics:
      strength: {in_sample: 0.007879034, held_out: 0.006470749, z: 4.04, folds: 5}
      bins:
        - {id: 0, rows: 5264, events: 1188, rate: 0.2256838905775076, woe: 0.07970105909415069, iv: 0.0018734476850039148}
        - {id: 1, rows: 5874, events: 1348, rate: 0.22948586993530815, woe: 0.05807269939535576, iv: 0.00111629867305146}
        - {id: 2, rows: 6339, events: 1657, rate: 0.26139769679760216, woe: -0.11442720470158134, iv: 0.004889287578851879}
        - {id: -2, rows: 0, events: 0, rate: 0.2399153172741317, woe: 0.0, iv: 0.0}
        - {id: -3, rows: 0, events: 0, rate: 0.2399153172741317, woe: 0.0, iv: 0.0}
      all_rows: {0: 5484, 1: 6013, 2: 6549}
      categories: [[EWR, 6339, 1657], [JFK, 5874, 1348], [LGA, 5264, 1188]]
      digest: hfb0e70d068cdd00
  distance:
    type: integer
    cuts: [190, 633, 1586]
    fit:
      method: tree
      parameters: {min_bins: 3, max_bins: 7, min_samples_leaf: 0.01, cv_folds: 5, strategy: one_se, random_state: 42}
      metric: AUC
      scores:
        - {bins: 3, train: 0.526063, validation: 0.521725, std: 0.008068}
        - {bins: 4, train: 0.533892, validation: 0.523729, std: 0.009013}
        - {bins: 5, train: 0.534741, validation: 0.526301, std: 0.008341}
        - {bins: 6, train: 0.536825, validation: 0.529177, std: 0.008828}
        - {bins: 7, train: 0.538176, validation: 0.532007, std: 0.008329}
      digest: h339baca49f8ef6e
    statistics:
      strength: {in_sample: 0.017131636, held_out: 0.012232124, z: 4.99, folds: 5}
      bins:
        - {id: 0, rows: 841, events: 173, rate: 0.2057074910820452, woe: 0.1978527437129923, iv: 0.0017859804754267901}
        - {id: 1, rows: 4852, events: 1293, rate: 0.26648804616652927, woe: -0.14062932858753935, iv: 0.005689131981980784}
        - {id: 2, rows: 8142, events: 1990, rate: 0.24441169245885533, woe: -0.024501241858932796, iv: 0.00028144587940709496}
        - {id: 3, rows: 3642, events: 737, rate: 0.20236133992311917, woe: 0.21845694177080047, iv: 0.00937507796185067}
        - {id: -3, rows: 0, events: 0, rate: 0.2399153172741317, woe: 0.0, iv: 0.0}
      all_rows: {0: 883, 1: 5086, 2: 8389, 3: 3688}
      digest: hbd6153eb5a328a1
scorecard:
  scaling: {points: 600, odds: 50, pdo: 20}
  base: 520
  bands:
    cuts: [509, 521, 538]
  features:
    hour:
      bins:
        - {id: 0, points: 28, label: "(-inf, 8)", rows: 2696}
        - {id: 1, points: 10, label: "[8, 14)", rows: 6132}
        - {id: 2, points: -7, label: "[14, 17)", rows: 3590}
        - {id: 3, points: -15, label: "[17, inf)", rows: 5059}
        - {id: -3, points: 0, label: missing, rows: 0}
      coefficient: 1.00050109
      digest: he1c363f375f6c44
    carrier:
      bins:
        - {id: 0, points: 8, label: group 0, rows: 6336}
        - {id: 1, points: 2, label: group 1, rows: 3971}
        - {id: 2, points: -4, label: group 2, rows: 4185}
        - {id: 3, points: -7, label: group 3, rows: 177}
        - {id: 4, points: -11, label: group 4, rows: 2706}
        - {id: -1, points: -6, label: rare, rows: 102}
        - {id: -2, points: 0, label: unseen, rows: 0}
        - {id: -3, points: 0, label: missing, rows: 0}
      coefficient: 0.89812463
      digest: h9ff1e4eb4afcb61
    origin:
      bins:
        - {id: 0, points: 1, label: group 0, rows: 5264}
        - {id: 1, points: 0, label: group 1, rows: 5874}
        - {id: 2, points: -1, label: group 2, rows: 6339}
        - {id: -2, points: 0, label: unseen, rows: 0}
        - {id: -3, points: 0, label: missing, rows: 0}
      coefficient: 0.25723613
      digest: hc7393169a01952e
    distance:
      bins:
        - {id: 0, points: 1, label: "(-inf, 190)", rows: 841}
        - {id: 1, points: -1, label: "[190, 633)", rows: 4852}
        - {id: 2, points: 0, label: "[633, 1586)", rows: 8142}
        - {id: 3, points: 1, label: "[1586, inf)", rows: 3642}
        - {id: -3, points: 0, label: missing, rows: 0}
      coefficient: 0.17117842
      digest: h92a5d671abd8ce6
  fit:
    settings: {bands: 4}
    cuts: [509, 521, 538]
    fitted:
      rows: 17477
      auc: 0.657353
      ks: 0.238008
      bands:
        - {id: 0, rows: 4245, rate: 0.371967, predicted: 0.377377}
        - {id: 1, rows: 4335, rate: 0.281892, predicted: 0.280188}
        - {id: 2, rows: 4601, rate: 0.19474, predicted: 0.196044}
        - {id: 3, rows: 4296, rate: 0.115456, predicted: 0.119439}
    estimated:
      rows: 17477
      auc: 0.654191
      ks: 0.233111
    digest: h61ba07b975a0ba6
  distribution:
    cuts: [501, 507, 513, 515, 521, 526, 533, 539, 545]
    rows: [1586, 1960, 1784, 1828, 1809, 1718, 1918, 1563, 1977, 1903]
    digest: h0965f3cea76bb0f
