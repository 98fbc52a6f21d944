{% macro one_hot(column, cuts=none, groups=none, special=[], closed='left', rare=[], merge={}, type=none, prefix=none) %}
    {% if (cuts is none) == (groups is none) %}
        {% do bin2sql._refuse('one_hot', 'cuts', 'give either `cuts` or `groups`.') %}
    {% elif groups is none and rare %}
        {% do bin2sql._refuse('one_hot', 'rare', 'only `groups` have rare categories.') %}
    {% elif groups is none %}
        {% set feature = bin2sql._intervals('one_hot', column, cuts, special, closed, merge, type) %}
    {% else %}
        {% set feature = bin2sql._groups('one_hot', column, groups, special, rare, merge) %}
    {% endif %}

    {% set prefix = bin2sql._prefix('one_hot', column, prefix) %}
    {% set ids = bin2sql._output('one_hot', feature, 'id', none, none, none, {}) %}
    {# Not `case when ... = id`, which Hive's vectorizer gets wrong. #}
    {% set columns = [] %}
    {% for id in feature.bins %}
        {% do columns.append('case ' ~ ids ~ ' when ' ~ id ~ ' then 1 else 0 end as ' ~ prefix ~ '_is_' ~ feature.names.get(id, id)) %}
    {% endfor %}
    {{ return(columns | join(',\n')) }}
{% endmacro %}
