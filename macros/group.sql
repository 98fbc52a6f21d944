{% macro group(column, groups, labels=none, special=[], rare=[], merge={}, value=none, label_style=none, values=none, reserved={}) %}
    {% if groups is mapping and labels is not none %}
        {% do bin2sql._refuse('group', 'labels', 'the groups are already named. Remove the labels.') %}
    {% endif %}
    {% set feature = bin2sql._groups('group', column, groups, special, rare, merge) %}
    {% set labels = groups.keys() | list if groups is mapping else labels %}
    {{ return(bin2sql._output('group', feature, value, labels, label_style, values, reserved)) }}
{% endmacro %}
