name: flight_delays
version: "1.0.0"
config-version: 2
require-dbt-version: ">=1.10.8"
profile: flight_delays

flags:
  send_anonymous_usage_stats: false
  validate_macro_args: true

vars:
  # Turns on the generated drift model and its test: December against the whole year.
  bin2sql_drift_model: stg_flights
  bin2sql_drift_where: flight_month = 12
  # The scorecard's drift is measured for every month, and tested for the last two.
  lateness_drift_model: stg_flights
  lateness_drift_by: flight_month
  lateness_drift_periods: 2

models:
  flight_delays:
    +materialized: table
    staging:
      +materialized: view
