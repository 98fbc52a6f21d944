{% macro bin(column, cuts, labels=none, special=[], closed='left', merge={}, type=none, value=none, label_style=none, values=none, reserved={}) %}
    {% set feature = bin2sql._intervals('bin', column, cuts, special, closed, merge, type) %}
    {{ return(bin2sql._output('bin', feature, value, labels, label_style, values, reserved)) }}
{% endmacro %}
