-- Each run scores only the days that are new, and stores the score's version with them.
-- After a refit that can change a score, the guard stops the run until a --full-refresh.
{{ config(materialized='incremental') }}
{{ lateness_guard() }}

-- With this parent, `dbt build` scores nothing while the drift test fails.
-- depends_on: {{ ref('lateness_drift') }}

with new_flights as (
    select * from {{ ref('stg_flights') }}
    {% if is_incremental() %}
    where flight_date > (select coalesce(max(flight_date), date '1900-01-01') from {{ this }})
    {% endif %}
),

scored as (
    {{ lateness_scored('new_flights', 'score') }}
)

select scored.*, {{ lateness_version(value='score') }} as lateness_version
from scored
