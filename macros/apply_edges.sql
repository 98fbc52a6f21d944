{% macro apply_edges(relation, column, edges, prefix=none, by=none, labels=none, scores=none, reverse=false, label_style=none, reserved={}, sort_order=false) %}
{%- do bin2sql._require_among('apply_edges', 'label_style', label_style or 'notation', ['notation', 'words']) -%}
{%- set labels = true if labels is none and label_style else labels -%}
{%- set unbinned = bin2sql._unbinned(reserved, labels, scores) -%}
{%- set columns = bin2sql._columns('apply_edges', column) -%}
{%- set groups = bin2sql._by('apply_edges', by) -%}
{%- set scale = bin2sql._scale(labels, scores) -%}
{%- set reversed = bin2sql._reversed(columns, reverse) -%}
{%- if prefix is not none and column is not string -%}
    {%- do bin2sql._refuse('apply_edges', 'prefix', "several columns are named by a mapping, such as {'spend': 'amount'}.") -%}
{%- endif -%}

select
    binned.*
    {%- for name, sql in columns.items() %}
    {%- set start = name or bin2sql._prefix('apply_edges', sql, prefix) %}
    {%- set found = 'edges_' ~ loop.index0 %}
    {#- A new group has no edges, which is in order only if other groups have some. #}
    {%- set evidence = found ~ ('_any.bin2sql_present' if groups else '.bin2sql_joint') %}
    {%- set has_edges = bin2sql._assert(evidence ~ ' = 1', 'there are no edges for ' ~ start ~ '. Build the model of the edges with that column, on rows that have values.') %},
    {{ bin2sql._from_bin(sql, found, 'bin2sql_id', has_edges, -2, -3) }} as {{ start }}_group
    {%- if scores %},
    {{ bin2sql._from_bin(sql, found, 'bin2sql_score', has_edges, unbinned.unseen.score, unbinned.missing.score) }} as {{ start }}_score
    {%- endif %}
    {%- if labels %},
    {{ bin2sql._from_bin(sql, found, 'bin2sql_label', has_edges, unbinned.unseen.label, unbinned.missing.label) }} as {{ start }}_label
    {%- endif %}
    {%- if sort_order %},
    {#- With a scale, a label goes with its score. Without one there may be up to 500 bins. #}
    {%- set last = scale or 500 %}
    {{ bin2sql._from_bin(sql, found, 'bin2sql_score' if scale else 'bin2sql_id + 1', has_edges, last + 1, last + 2) }} as {{ start }}_sort_order
    {%- endif %}
    {%- endfor %}
from (select * from {{ relation }}) binned

{%- for name, sql in columns.items() %}
{%- set found = 'edges_' ~ loop.index0 %}
{#- The last bin ends below infinity, so infinity stands for the largest number. #}
{%- set amount = 'least(' ~ bin2sql._double(sql) ~ ', ' ~ bin2sql._number('1.7976931348623157e308') ~ ')' %}
left join (
{{ bin2sql._numbered_bins(edges, name, groups, scale, labels, label_style, name in reversed) }}
) {{ found }}
    {#- Hive refuses a join with no equality, and an OR would rule out a hash join on some warehouses. #}
    on case when {{ bin2sql._is_present(sql, 'number') }} then 1 end = {{ found }}.bin2sql_joint
    {%- for key, key_sql in groups.items() %}
    and {{ bin2sql._same_key(key_sql, found ~ '.bin2sql_key_' ~ loop.index, [key_sql ~ ' from ' ~ relation, key ~ ' from ' ~ edges]) }}
    {%- endfor %}
    and {{ amount }} >= {{ found }}.bin2sql_low
    and {{ amount }} < {{ found }}.bin2sql_high
{%- if groups %}
left join (
    select sign(count(*)) as bin2sql_present
    from (select * from {{ edges }}) fitted
    {%- if name %}
    where fitted.feature = '{{ name }}'
    {%- endif %}
) {{ found }}_any
    on case when {{ found }}.bin2sql_joint is null then 1 end = {{ found }}_any.bin2sql_present
{%- endif %}
{%- endfor %}
{% endmacro %}
