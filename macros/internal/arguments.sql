{# Checks on arguments. `caller_name` is the public macro, which every error names. #}

{% macro _refuse(caller_name, argument, reason) %}
    {% do exceptions.raise_compiler_error('bin2sql.' ~ caller_name ~ ', `' ~ argument ~ '`: ' ~ reason) %}
{% endmacro %}


{% macro _require_sql(caller_name, expressions) %}
    {% for argument, sql in expressions.items() if sql is not string or not sql.strip() %}
        {% do bin2sql._refuse(caller_name, argument, "expected SQL in quotes, such as 'distance'.") %}
    {% endfor %}
{% endmacro %}


{% macro _require_list(caller_name, argument, given, example='[a, b]') %}
    {# A generator, such as `map` gives on dbt-core 1, is empty when it is read again. #}
    {% if given is undefined or given is none or given is string or given is mapping or given is not iterable or given | list != given | list %}
        {% do bin2sql._refuse(caller_name, argument, 'expected a list, such as ' ~ example ~ ', not ' ~ given ~ '.') %}
    {% endif %}
{% endmacro %}


{% macro _require_sets(caller_name, argument, given) %}
    {% set example = '[[a, b], [c]] (a list of lists)' %}
    {% do bin2sql._require_list(caller_name, argument, given, example) %}
    {% for members in given %}
        {% do bin2sql._require_list(caller_name, argument, members, example) %}
        {% if not members %}
            {% do bin2sql._refuse(caller_name, argument, 'list ' ~ loop.index0 ~ ' is empty. Remove it or give it a value.') %}
        {% endif %}
    {% endfor %}
{% endmacro %}


{% macro _require_among(caller_name, argument, given, choices) %}
    {% if given not in choices %}
        {% do bin2sql._refuse(caller_name, argument, given ~ ' is unknown. Choose from: ' ~ choices | join(', ') ~ '.') %}
    {% endif %}
{% endmacro %}


{% macro _require_reserved(caller_name, reserved, keys) %}
    {% if reserved is not mapping or reserved.values() | reject('mapping') | list %}
        {% do bin2sql._refuse(caller_name, 'reserved', "expected a mapping, such as {'missing': {'label': 'Unknown'}}.") %}
    {% endif %}
    {% for key, names in reserved.items() %}
        {% do bin2sql._require_among(caller_name, 'reserved', key, keys) %}
        {% for name in names %}
            {% do bin2sql._require_among(caller_name, 'reserved', name, ['label', 'value']) %}
        {% endfor %}
    {% endfor %}
{% endmacro %}


{% macro _require_between(caller_name, argument, given, low, high, whole=false) %}
    {% if given is boolean or given is not number or not (low <= given and given <= high) or (whole and given is not integer) %}
        {% set kind = 'a whole number' if whole else 'a number' %}
        {% do bin2sql._refuse(caller_name, argument, 'expected ' ~ kind ~ ' from ' ~ low ~ ' to ' ~ high ~ ', not ' ~ bin2sql._as_text(given) ~ '.') %}
    {% endif %}
{% endmacro %}


{# A list of columns' names, or a mapping from names to SQL, as such a mapping. #}
{% macro _named(caller_name, argument, given) %}
    {% if given is not mapping %}
        {% do bin2sql._require_list(caller_name, argument, given, "['a', 'b']") %}
    {% endif %}
    {% set named = {} %}
    {% for name in given %}
        {% set sql = given[name] if given is mapping else name %}
        {% do bin2sql._require_sql(caller_name, {argument: sql}) %}
        {% if not bin2sql._is_name(name) %}
            {% do bin2sql._refuse(caller_name, argument, name ~ " is not a plain name. Give SQL a name in a mapping, such as {'area': 'upper(city)'}.") %}
        {% endif %}
        {% do named.update({name: sql}) %}
    {% endfor %}
    {% do bin2sql._require_distinct(caller_name, argument, [given | map('lower') | list]) %}
    {{ return(named) }}
{% endmacro %}


{% macro _is_name(name) %}
    {{ return(name is string and modules.re.fullmatch('[A-Za-z_][A-Za-z0-9_]*', name) is not none) }}
{% endmacro %}


{% macro _prefix(caller_name, column, prefix) %}
    {% set name = column.split('.')[-1] if prefix is none else prefix %}
    {% if not bin2sql._is_name(name) %}
        {% do bin2sql._refuse(caller_name, 'prefix', name ~ " cannot start a column's name. Give one such as prefix='distance'.") %}
    {% endif %}
    {{ return(name) }}
{% endmacro %}
