version: 2

macros:
  - name: bin
    description: >
      A CASE that puts a number, date or time in an interval. Ids run from 0 upwards; NULL and NaN
      are -3, and special code set j is -4 - j.
    arguments:
      - &column {name: column, type: string, description: A column or any SQL expression.}
      - &cuts {name: cuts, type: "list[any]", description: "Ascending numbers, or dates or times as ISO text."}
      - &labels {name: labels, type: "optional[list[string]]", description: One label for each bin.}
      - &special {name: special, type: "list[list[any]]", description: "Sets of codes with a bin each, such as [[-9], [-8, -7]]."}
      - &closed {name: closed, type: any, description: "left (the default) for [low, high), right for (low, high], or a list with one for each cut."}
      - &merge {name: merge, type: "dict[string, integer]", description: "Sends missing, rare, unseen or special_0 values to another bin's id."}
      - &type {name: type, type: "optional[string]", description: "number, integer, date, timestamp or timestamptz. By default, what the cuts look like."}
      - &value {name: value, type: "optional[string]", description: "id, label, value or sort_order. By default the label if you named any bin, or else the value if you gave values, or else the id."}
      - &label_style {name: label_style, type: "optional[string]", description: "How bins with no label are named: notation, as in [5, 10), or words, as in 5 to under 10."}
      - &values {name: values, type: "optional[list[any]]", description: One number for each bin.}
      - &reserved {name: reserved, type: any, description: "The label and value of missing and the other reserved bins, such as {missing: {label: Unknown, value: 0} }."}

  - name: group
    description: >
      A CASE that puts a category in a group, matching text exactly. Ids run from 0 upwards; rare
      categories are -1, unseen ones -2 and NULL is -3.
    arguments:
      - *column
      - &groups {name: groups, type: any, description: "Lists of text, whole numbers or booleans, or a mapping from labels to such lists."}
      - *labels
      - *special
      - &rare {name: rare, type: "list[any]", description: The categories of the rare bin.}
      - *merge
      - *value
      - *label_style
      - *values
      - *reserved

  - name: one_hot
    description: A 0/1 column for each bin, named x_is_0, x_is_missing and so on. Give cuts or groups.
    arguments:
      - *column
      - *cuts
      - *groups
      - *special
      - *closed
      - *rare
      - *merge
      - *type
      - &prefix {name: prefix, type: "optional[string]", description: "How the new names start. By default, with the column's name."}

  - name: equal_width_edges
    description: >
      A query for a model of its own: group_id, low and high for intervals of equal width. An
      incremental model keeps each column's first edges until --full-refresh.
    arguments:
      - &relation {name: relation, type: relation, description: "A ref, a source or the name of a CTE."}
      - &columns {name: column, type: any, description: "A column or SQL expression, a list of columns, or a mapping from names to SQL."}
      - &bins {name: bins, type: integer, description: "How many bins, from 1 to 500. The default is 10."}
      - &groups_by {name: by, type: any, description: "Gives each group its own edges: a column, a list of columns, or a mapping from names to SQL."}
      - &where {name: where, type: "optional[string]", description: "A SQL condition for the rows to fit on, such as a reference period."}

  - name: quantile_edges
    description: >
      As equal_width_edges, for intervals with equal shares of the rows. Ties are never split, and a
      heavy tie takes one bin.
    arguments: [*relation, *columns, *bins, *groups_by, *where]

  - name: apply_edges
    description: >
      A query with every column of the relation, and the id that a model of edges gives each row, as
      x_group. It is -3 for NULL and NaN, and -2 in a group that has no edges. A column with
      no edges at all is an error.
    arguments:
      - *relation
      - *columns
      - {name: edges, type: relation, description: A model built by equal_width_edges or quantile_edges.}
      - *prefix
      - {name: by, type: any, description: The groups for which the edges were fitted.}
      - {name: labels, type: any, description: "Adds x_label. A label for each bin, or true for intervals such as [5, 10)."}
      - {name: scores, type: "optional[integer]", description: "Adds x_score, which runs from 1 to this number."}
      - {name: reverse, type: any, description: "Starts ids, scores and labels at the highest values: true, or a list of the columns."}
      - *label_style
      - *reserved
      - {name: sort_order, type: bool, description: "Adds x_sort_order, by which a dashboard sorts the labels, with unseen and missing last."}

  - name: binning_table
    description: A query with group_id, row_count, row_share, events, rate, woe and iv for each bin that has rows.
    arguments:
      - *relation
      - &binned {name: column, type: string, description: "A column of ids or labels, or SQL that gives them."}
      - &event {name: event, type: string, description: "A SQL condition, such as late = 1. Rows where it is NULL are left out."}

  - name: psi
    description: A query with the row_count and population stability index of one relation against another.
    arguments:
      - &expected {name: expected, type: relation, description: The rows to compare with.}
      - {name: actual, type: relation, description: The new rows.}
      - *binned
      - &by {name: by, type: "optional[string]", description: "A column or expression of the new rows. Each of its values, or periods, is measured apart."}

  - name: test_max_psi
    description: Fails for each period whose PSI is too high, and when either side has no rows.
    arguments:
      - &model {name: model, type: relation, description: The model under test.}
      - &column_name {name: column_name, type: string, description: Its column of bin ids.}
      - *expected
      - {name: at_most, type: float, description: The default is 0.25.}
      - *by

  - name: test_min_bin_share
    description: Fails for each interval or group that holds too small a share of all rows. Negative ids are exempt.
    arguments:
      - *model
      - *column_name
      - {name: at_least, type: float, description: The default is 0.05.}
      - {name: bins, type: integer, description: "How many bins there should be, so that an empty last one fails too."}

  - name: test_monotonic_rate
    description: Fails where the event rate turns against the trend from one id to the next. Negative ids are exempt.
    arguments:
      - *model
      - *column_name
      - *event
      - {name: trend, type: string, description: "ascending, descending or either (the default)."}

  - name: test_max_unseen_share
    description: Fails when too large a share of the rows has the id -2.
    arguments:
      - *model
      - *column_name
      - {name: at_most, type: float, description: The default is 0.01.}

  - name: dialect
    description: The adapter's type names and string escapes. Define yours to use the package on another warehouse.
