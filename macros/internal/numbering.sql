{# How apply_edges gives fitted bins their ids, scores and labels. #}

{# The highest score, which is also the number of labels. It is none if neither is wanted. #}
{% macro _scale(labels, scores) %}
    {% if scores is not none %}
        {% do bin2sql._require_between('apply_edges', 'scores', scores, 1, 500, whole=true) %}
    {% endif %}
    {% if labels is none or labels is boolean %}
        {{ return(scores) }}
    {% endif %}

    {% do bin2sql._require_list('apply_edges', 'labels', labels, "['low', 'high']") %}
    {% if not labels | list %}
        {% do bin2sql._refuse('apply_edges', 'labels', 'the list is empty. Give one for each bin.') %}
    {% elif scores and labels | length != scores %}
        {% do bin2sql._refuse('apply_edges', 'labels', 'there are ' ~ labels | length ~ ' for ' ~ scores ~ ' scores. Give one for each score.') %}
    {% endif %}
    {{ return(labels | length) }}
{% endmacro %}


{# SQL for the label and the score of a missing value, and of one whose group has no edges. #}
{% macro _unbinned(reserved, labels, scores) %}
    {% do bin2sql._require_reserved('apply_edges', reserved, ['missing', 'unseen']) %}
    {% set results = {} %}
    {% for key in ['missing', 'unseen'] %}
        {% set names = reserved.get(key, {}) %}
        {% set label, score = names['label'] if 'label' in names else key, names['value'] if 'value' in names else none %}
        {% if 'label' in names and not labels %}
            {% do bin2sql._refuse('apply_edges', 'reserved', 'a label needs `labels` or `label_style` for the other bins.') %}
        {% elif 'value' in names and not scores %}
            {% do bin2sql._refuse('apply_edges', 'reserved', 'a value is a score, so it needs `scores`.') %}
        {% elif score is not none %}
            {% do bin2sql._require_between('apply_edges', 'reserved', score, -1000, 1000, whole=true) %}
        {% endif %}
        {% do results.update({key: {
            'label': 'null' if label is none else bin2sql._text(bin2sql._as_text(label)),
            'score': 'null' if score is none else score,
        }}) %}
    {% endfor %}
    {{ return(results) }}
{% endmacro %}


{# The names of the columns that are numbered from their highest values. #}
{% macro _reversed(columns, reverse) %}
    {% if reverse is boolean %}
        {{ return(columns | list if reverse else []) }}
    {% elif '' in columns %}
        {% do bin2sql._refuse('apply_edges', 'reverse', 'expected true or false, as there is one column.') %}
    {% endif %}

    {% set names = [reverse] if reverse is string else reverse %}
    {% do bin2sql._require_list('apply_edges', 'reverse', names, "['recency']") %}
    {% for name in names %}
        {% do bin2sql._require_among('apply_edges', 'reverse', name, columns | list) %}
    {% endfor %}
    {{ return(names) }}
{% endmacro %}


{# A query of one column's bins. Its names are its own, so that a column called `low` stays unambiguous. #}
{% macro _numbered_bins(edges, feature, groups, scale, labels, label_style, reverse) %}
{%- set within = 'partition by fitted.' ~ groups | join(', fitted.') if groups else '' -%}
    select
        {%- for name in groups %}
        bin2sql_key_{{ loop.index }},
        {%- endfor %}
        bin_id as bin2sql_id,
        {%- if scale %}
        {{ bin2sql._score(scale) }} as bin2sql_score,
        {%- endif %}
        {%- if labels is boolean and labels and label_style == 'words' %}
        case
            when low is null and high is null then 'any value'
            when low is null then 'under ' || {{ bin2sql._edge_text('high') }}
            when high is null then {{ bin2sql._edge_text('low') }} || ' or more'
            else {{ bin2sql._edge_text('low') }} || ' to under ' || {{ bin2sql._edge_text('high') }}
        end as bin2sql_label,
        {%- elif labels is boolean and labels %}
        case when low is null then '(-inf' else '[' || {{ bin2sql._edge_text('low') }} end
            || ', ' || case when high is null then 'inf' else {{ bin2sql._edge_text('high') }} end || ')' as bin2sql_label,
        {%- elif labels %}
        case {{ bin2sql._score(scale) }}
            {%- for label in labels %}
            when {{ loop.index }} then {{ bin2sql._text(bin2sql._as_text(label)) }}
            {%- endfor %}
        end as bin2sql_label,
        {%- endif %}
        coalesce({{ bin2sql._double('low') }}, {{ bin2sql._number('-Infinity') }}) as bin2sql_low,
        coalesce({{ bin2sql._double('high') }}, {{ bin2sql._number('Infinity') }}) as bin2sql_high,
        case when bin_id >= 0 then 1 end as bin2sql_joint
    from (
        select
            {%- for name in groups %}
            fitted.{{ name }} as bin2sql_key_{{ loop.index }},
            {%- endfor %}
            fitted.low,
            fitted.high,
            {{ 'count(*) over (' ~ within ~ ') - 1 - ' if reverse }}fitted.group_id as bin_id,
            count(*) over ({{ within }}) as bin_count,
            sum(case when fitted.low is null then 1 else 0 end) over ({{ within }}) as first_bins
        {#- DuckDB would take a column that the edges lack from the rows that are binned. #}
        from (select * from {{ edges }}) fitted
        {%- if feature %}
        where fitted.feature = '{{ feature }}'
        {%- endif %}
    ) counted
    -- Edges that do not suit the call would repeat rows or mislabel them.
    where {{ bin2sql._assert('first_bins <= 1', 'a value is in several bins. Pass the same columns and by as the edges were fitted with.') }}
    {%- if scale %}
        and {{ bin2sql._assert('bin_count <= ' ~ scale, 'the edges have more than ' ~ scale ~ ' bins. Give a score or label for each.') }}
    {%- endif %}
{%- endmacro %}


{# A condition that holds, or else stops the query with an error that quotes the reason.
   A planner would expect `= 1` to leave next to no rows, and might choose a nested loop. #}
{% macro _assert(condition, reason) %}
    {% set verdict = 'case when ' ~ condition ~ " then '1' else 'bin2sql.apply_edges: " ~ reason ~ "' end" %}
    {% set function = bin2sql.dialect().get('assertion') %}
    {{ return(function ~ '(' ~ verdict ~ " = '1') is null" if function else 'cast(' ~ verdict ~ ' as int) <> 0') }}
{% endmacro %}


{# Where ties leave fewer bins than scores, they are spread from 1 to `scale`. A lone bin is in the middle. #}
{% macro _score(scale) -%}
cast(case
            when bin_count = 1 then {{ (scale + 1) // 2 }}
            else 1 + floor({{ bin2sql._double('bin_id * ' ~ (scale - 1)) }} / (bin_count - 1) + 0.5)
        end as int)
{%- endmacro %}


{# Warehouses differ on whether a whole float ends in .0, and on when it takes an exponent. #}
{% macro _edge_text(edge) -%}
{%- set text = bin2sql.dialect().get('text') or dbt.type_string() -%}
case
            when abs({{ edge }}) < {{ bin2sql._number('1e16') }} and {{ edge }} = round({{ edge }}) then cast(cast({{ edge }} as bigint) as {{ text }})
            else cast({{ edge }} as {{ text }})
        end
{%- endmacro %}


{# One output of apply_edges. `found` is the joined bin, and `has_edges` a condition that is tried if there is none. #}
{% macro _from_bin(column, found, output, has_edges, unseen, missing) -%}
case
        when ({{ column }}) is null then {{ missing }}
        when {{ found }}.bin2sql_joint = 1 then {{ found }}.{{ output }}
        when not ({{ bin2sql._is_present(column, 'number') }}) then {{ missing }}
        when {{ has_edges }} then {{ unseen }}
    end
{%- endmacro %}
