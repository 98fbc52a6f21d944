version: 2

models:
  - name: flight_features
    description: One row for each flight, with the inputs of a lateness model.
    columns:
      - name: distance_group
        data_tests:
          - not_null
          - bin2sql.min_bin_share:
              arguments: {at_least: 0.01}
      - name: hour_group
        data_tests:
          - bin2sql.monotonic_rate:
              arguments: {event: is_late, trend: ascending}
      - name: dest_group
        data_tests:
          - bin2sql.max_unseen_share:
              arguments: {at_most: 0.01}
      - name: tailnum_group
        data_tests:
          - not_null
      - name: departure_group
        description: On time (0), or up to 15 (1), 60 (2) or more (3) minutes late. -3 if it never left.
        data_tests:
          - bin2sql.max_psi:
              arguments:
                expected: ref('flight_features')
                by: flight_month
                at_most: 0.25

  - name: scored_flights
    description: Each flight's score.
    columns:
      - name: lateness_version
        data_tests:
          - lateness_current_version

  - name: explained_flights
    description: Each flight's score, its chance of arriving late, and the reasons for a low score.

  - name: distance_edges
    description: The quintiles of distance.

  - name: lateness_by_distance
    description: How often flights arrive late in each quintile of distance.

unit_tests:
  - name: rules_hold_at_their_edges
    model: flight_features
    given:
      - input: ref('stg_flights')
        rows:
          - {dep_delay: 0, origin: JFK}
          - {dep_delay: 15, origin: EWR}
          - {dep_delay: 16, origin: BOS}
          - {dep_delay: null, origin: null}
      - input: ref('dim_tailnum_group')
        rows: []
    expect:
      rows:
        - {dep_delay: 0, departure_group: 0, origin_state: New York}
        - {dep_delay: 15, departure_group: 1, origin_state: New Jersey}
        - {dep_delay: 16, departure_group: 2, origin_state: unseen}
        - {dep_delay: null, departure_group: -3, origin_state: missing}

  - name: an_evening_flight_is_late_for_its_hour
    model: explained_flights
    given:
      - input: ref('stg_flights')
        rows:
          - {hour: 19, carrier: EV, origin: EWR, distance: 500}
    expect:
      rows:
        - {lateness_score: 492, lateness_reason_1: hour, lateness_reason_2: carrier}
