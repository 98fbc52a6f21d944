{# What `bin` and `group` give for each bin. The default labels are those of bin2sql/spec/labels.py. #}

{# The CASE for `value`, which by default is whatever the call has taken trouble over. #}
{% macro _output(caller_name, feature, value, labels, label_style, values, reserved) %}
    {% do bin2sql._require_among(caller_name, 'label_style', label_style or 'notation', ['notation', 'words']) %}
    {% set own_labels = bin2sql._written(caller_name, feature, 'label', labels, reserved) %}
    {% set own_values = bin2sql._written(caller_name, feature, 'value', values, reserved) %}
    {% set value = value or ('label' if own_labels or label_style else 'value' if own_values else 'id') %}
    {% do bin2sql._require_among(caller_name, 'value', value, ['id', 'label', 'value', 'sort_order']) %}

    {% set results = {} %}
    {% if value == 'label' %}
        {% set defaults = bin2sql._words(feature) if label_style == 'words' else bin2sql._notation(feature) %}
        {% for id in feature.bins %}
            {% set label = own_labels[id] if id in own_labels else defaults[id] %}
            {% do results.update({id: 'null' if label is none else bin2sql._text(bin2sql._as_text(label))}) %}
        {% endfor %}
    {% elif value == 'value' %}
        {% do results.update(bin2sql._bin_values(caller_name, feature, own_values)) %}
    {% else %}
        {% for id in feature.bins %}
            {% do results.update({id: id if value == 'id' else loop.index}) %}
        {% endfor %}
    {% endif %}
    {{ return(bin2sql._case(feature, results)) }}
{% endmacro %}


{# The labels or the values that the call gives, by id. `kind` is label or value. #}
{% macro _written(caller_name, feature, kind, listed, reserved) %}
    {% set written = {} %}
    {% if listed is not none %}
        {% do bin2sql._require_list(caller_name, kind ~ 's', listed) %}
        {% if listed | length != feature.size %}
            {% do bin2sql._refuse(caller_name, kind ~ 's', 'there are ' ~ listed | length ~ ' for ' ~ feature.size ~ ' bins. Give one for each bin.') %}
        {% endif %}
        {% for item in listed %}
            {% do written.update({loop.index0: item}) %}
        {% endfor %}
    {% endif %}
    {% do bin2sql._require_reserved(caller_name, reserved, feature.reserved | list) %}
    {% for key, names in reserved.items() if kind in names %}
        {% do written.update({feature.reserved[key]: names[kind]}) %}
    {% endfor %}
    {{ return(written) }}
{% endmacro %}


{# Each bin's number as SQL: an integer if all of them are whole and fit one, and otherwise a double. #}
{% macro _bin_values(caller_name, feature, written) %}
    {% set numbers = {} %}
    {% for id in feature.bins %}
        {% if id >= 0 and id not in written %}
            {% do bin2sql._refuse(caller_name, 'values', 'give a number for each bin, such as [1, 2, 3].') %}
        {% elif id not in written %}
            {% set key = feature.names[id] %}
            {% do bin2sql._refuse(caller_name, 'reserved', key ~ " has no value. Give it one, as in {'" ~ key ~ "': {'value': none}}, or merge it.") %}
        {% elif written[id] is not none %}
            {% do numbers.update({id: bin2sql._read(caller_name, 'values', 'number', [written[id]])[0]}) %}
        {% endif %}
    {% endfor %}

    {% set fractions, results = [], {} %}
    {% for number in numbers.values() if number | abs >= 2 ** 31 or number != number | int %}
        {% do fractions.append(number) %}
    {% endfor %}
    {% for id in feature.bins %}
        {% do results.update({id: 'null' if id not in numbers else bin2sql._number(numbers[id]) if fractions else numbers[id] | int}) %}
    {% endfor %}
    {{ return(results) }}
{% endmacro %}


{% macro _notation(feature) %}
    {% set labels = {} %}
    {% for id in feature.bins %}
        {% if id < 0 %}
            {% do labels.update({id: feature.names[id] | replace('_', ' ')}) %}
        {% elif feature.edges is none %}
            {% do labels.update({id: 'group ' ~ id}) %}
        {% else %}
            {% set low, high = feature.edges[id], feature.edges[id + 1] %}
            {% set start = ('[' if low.closed == 'left' else '(') ~ bin2sql._spell(low.cut) if low else '(-inf' %}
            {% set end = bin2sql._spell(high.cut) ~ (')' if high.closed == 'left' else ']') if high else 'inf)' %}
            {% do labels.update({id: start ~ ', ' ~ end}) %}
        {% endif %}
    {% endfor %}
    {{ return(labels) }}
{% endmacro %}


{# What each bin holds, and what is merged into it. Two bins with one label are told apart by their ids. #}
{% macro _words(feature) %}
    {% set labels, distinct = {}, {} %}
    {% for id in feature.bins %}
        {% set parts = [bin2sql._unmerged_words(feature, id)] %}
        {% for guest, host in feature.redirects.items() if host == id %}
            {% do parts.append(bin2sql._unmerged_words(feature, guest)) %}
        {% endfor %}
        {% do labels.update({id: parts | join(' or ')}) %}
    {% endfor %}
    {% for id, label in labels.items() %}
        {% set is_shared = id >= 0 and labels.values() | select('eq', label) | list | length > 1 %}
        {% do distinct.update({id: label ~ ' (bin ' ~ id ~ ')' if is_shared else label}) %}
    {% endfor %}
    {{ return(distinct) }}
{% endmacro %}


{% macro _unmerged_words(feature, id) %}
    {% if id <= -4 %}
        {% set codes = feature.special[-4 - id] %}
        {{ return(('codes ' if codes | length > 1 else 'code ') ~ bin2sql._some_names(codes)) }}
    {% elif id < 0 %}
        {{ return(feature.names[id]) }}
    {% elif feature.edges is none %}
        {{ return(bin2sql._some_names(feature.groups[id])) }}
    {% endif %}
    {{ return(bin2sql._range_words(feature, feature.edges[id], feature.edges[id + 1])) }}
{% endmacro %}


{% macro _some_names(members) %}
    {% set names = [] %}
    {% for member in members %}
        {% set name = member | lower if member is boolean else bin2sql._spell(member) %}
        {% do names.append(name if name.strip() else "'" ~ name ~ "'") %}
    {% endfor %}
    {% if names | length <= 4 %}
        {{ return(names | join(', ')) }}
    {% endif %}
    {{ return(names[:3] | join(', ') ~ ' and ' ~ bin2sql._with_commas(names | length - 3) ~ ' more') }}
{% endmacro %}


{# "A to B" includes both, and every other end says that it is left out. #}
{% macro _range_words(feature, low, high) %}
    {% set is_time = feature.type in ['date', 'timestamp', 'timestamptz'] %}
    {% set under, over, less, more = ['before', 'after', 'earlier', 'later'] if is_time else ['under', 'over', 'less', 'more'] %}
    {% set start = bin2sql._edge_words(feature, low.cut) if low else none %}
    {% set end = bin2sql._edge_words(feature, high.cut) if high else none %}
    {% if not low and not high %}
        {{ return('any value') }}
    {% elif not low %}
        {{ return(under ~ ' ' ~ end if high.closed == 'left' else end ~ ' or ' ~ less) }}
    {% elif not high %}
        {{ return(start ~ ' or ' ~ more if low.closed == 'left' else over ~ ' ' ~ start) }}
    {% endif %}

    {% set holds_low, holds_high = low.closed == 'left', high.closed == 'right' %}
    {% if feature.has_steps %}
        {% set least = low.cut if holds_low else bin2sql._next_value(low.cut, 1) %}
        {% set most = high.cut if holds_high else bin2sql._next_value(high.cut, -1) %}
        {% if least <= most %}
            {% set first, last = bin2sql._edge_words(feature, least), bin2sql._edge_words(feature, most) %}
            {{ return(first if first == last else first ~ ' to ' ~ last) }}
        {% endif %}
    {% endif %}
    {% if holds_low and holds_high %}
        {{ return(start if start == end else start ~ ' to ' ~ end) }}
    {% elif holds_low %}
        {{ return(start ~ ' to ' ~ under ~ ' ' ~ end) }}
    {% endif %}
    {{ return(over ~ ' ' ~ start ~ (' up to ' if holds_high else ' and ' ~ under ~ ' ') ~ end) }}
{% endmacro %}


{# The whole number or the date that is `step` away. #}
{% macro _next_value(value, step) %}
    {% if value is number %}
        {{ return(value + step) }}
    {% endif %}
    {% set clock = modules.datetime %}
    {% set moved = clock.datetime(value.year, value.month, value.day) + clock.timedelta(days=step) %}
    {{ return(clock.date.fromisoformat((moved | string)[:10])) }}
{% endmacro %}


{# A cut with all of its digits. #}
{% macro _edge_words(feature, value) %}
    {% set text = bin2sql._spell(value) %}
    {% if feature.type in ['timestamp', 'timestamptz'] %}
        {% set wall = text | replace('+00:00', '') %}
        {# A bare date would pass for the whole day at an end that is included. #}
        {% set is_bare = wall.endswith(' 00:00:00') and 'right' not in feature.sides %}
        {% set short = wall[:10] if is_bare else wall[:-3] if wall.endswith(':00') else wall %}
        {{ return(short ~ ' UTC' if feature.type == 'timestamptz' else short) }}
    {% elif feature.type == 'date' or feature.are_years %}
        {{ return(text) }}
    {% elif 'e' not in text %}
        {{ return(bin2sql._with_commas(text)) }}
    {% endif %}

    {% set mantissa, power = text.split('e') %}
    {% set exponent = (power.lstrip('+-0') | int) * (-1 if power.startswith('-') else 1) %}
    {% set sign, digits = '-' if value < 0 else '', mantissa.lstrip('-') | replace('.', '') %}
    {% if exponent <= -7 or exponent >= 19 %}
        {{ return(text) }}
    {% elif exponent < 0 %}
        {{ return(sign ~ '0.' ~ '0' * (-1 - exponent) ~ digits) }}
    {% endif %}
    {{ return(bin2sql._with_commas(sign ~ digits ~ '0' * (exponent + 1 - digits | length))) }}
{% endmacro %}


{% macro _with_commas(number) %}
    {% set text = number | string %}
    {% set whole, pieces = text.lstrip('-').split('.')[0], [] %}
    {% for digit in whole | list %}
        {% do pieces.append(digit ~ (',' if loop.revindex0 and loop.revindex0 % 3 == 0 else '')) %}
    {% endfor %}
    {{ return(text.replace(whole, pieces | join, 1)) }}
{% endmacro %}
