{{ lateness_scored(ref('stg_flights')) }}
