{# A feature is the ids of its `bins` and the `rules` that lead to them: the first rule that holds decides. #}

{% macro _intervals(caller_name, column, cuts, special, closed, merge, type) %}
    {% do bin2sql._require_sql(caller_name, {'column': column}) %}
    {% do bin2sql._require_list(caller_name, 'cuts', cuts, '[5.5, 15.5]') %}
    {% do bin2sql._require_sets(caller_name, 'special', special) %}
    {% set sides = bin2sql._sides(caller_name, closed, cuts | length) %}

    {% set types = ['timestamptz', 'timestamp', 'date', 'number', 'integer'] %}
    {% set found = [] %}
    {% for raw in bin2sql._flatten(special) + cuts | list %}
        {% do found.append(bin2sql._type_of(raw)) %}
    {% endfor %}
    {# Whole cuts do not show that the column is whole, so only `type` lets a label say "500 to 999". #}
    {% set is_whole = type == 'integer' %}
    {% set type = type or types | select('in', found) | first or 'number' %}
    {% do bin2sql._require_among(caller_name, 'type', type, types) %}

    {% set cuts = bin2sql._read(caller_name, 'cuts', type, cuts) %}
    {% set rules, edges, years = [], [], [] %}
    {% for cut in cuts %}
        {% set side, last = sides[loop.index0], edges[-1] if edges else none %}
        {% set is_one_value = last and cut == last.cut and [last.closed, side] == ['left', 'right'] %}
        {% if last and cut <= last.cut and not is_one_value %}
            {% do bin2sql._refuse(caller_name, 'cuts', bin2sql._spell(cut) ~ ' follows ' ~ bin2sql._spell(last.cut) ~ '. Cuts must strictly ascend.') %}
        {% endif %}
        {% do rules.append([bin2sql._compare(column, type, '<' if side == 'left' else '<=', [cut]), loop.index0]) %}
        {% do edges.append({'cut': cut, 'closed': side}) %}
        {% do years.append(cut is number and cut >= 1900 and cut <= 2100 and cut == cut | int) %}
    {% endfor %}
    {% do rules.append([bin2sql._is_present(column, type), cuts | length]) %}

    {% set codes = [] %}
    {% for members in special %}
        {% do codes.append(bin2sql._read(caller_name, 'special', type, members)) %}
    {% endfor %}
    {% do bin2sql._require_distinct(caller_name, 'special', codes) %}
    {% set shape = {
        'size': cuts | length + 1,
        'edges': [none] + edges + [none],
        'sides': sides,
        'has_steps': is_whole or type == 'date',
        'are_years': false not in years,
    } %}
    {{ return(bin2sql._feature(caller_name, column, type, rules, shape, codes, {}, merge)) }}
{% endmacro %}


{# The closed side of each of so many cuts. #}
{% macro _sides(caller_name, closed, count) %}
    {% if closed is not string %}
        {% do bin2sql._require_list(caller_name, 'closed', closed, "['left', 'right']") %}
        {% if closed | length != count %}
            {% do bin2sql._refuse(caller_name, 'closed', 'there are ' ~ closed | length ~ ' for ' ~ count ~ ' cuts. Give one for each cut, or one word for all.') %}
        {% endif %}
    {% endif %}
    {% set sides = [] %}
    {% for side in ([closed] if closed is string else closed) %}
        {% do bin2sql._require_among(caller_name, 'closed', side, ['left', 'right']) %}
    {% endfor %}
    {% for place in range(count) %}
        {% do sides.append(closed if closed is string else closed[place]) %}
    {% endfor %}
    {{ return(sides) }}
{% endmacro %}


{% macro _groups(caller_name, column, groups, special, rare, merge) %}
    {% set groups = groups.values() | list if groups is mapping else groups %}
    {% do bin2sql._require_sql(caller_name, {'column': column}) %}
    {% do bin2sql._require_sets(caller_name, 'groups', groups) %}
    {% do bin2sql._require_sets(caller_name, 'special', special) %}
    {% do bin2sql._require_list(caller_name, 'rare', rare) %}

    {% set sets = groups | list + special | list + [rare] %}
    {% set listed = bin2sql._flatten(sets) %}
    {% if not listed | reject('string') | list %}
        {% set type = 'text' %}
    {% elif not listed | reject('boolean') | list %}
        {% set type = 'boolean' %}
    {% elif not listed | reject('integer') | list %}
        {% set type = 'integer' %}
        {% do bin2sql._read(caller_name, 'groups', type, listed) %}
    {% else %}
        {% do bin2sql._refuse(caller_name, 'groups', "categories must be all text, all whole numbers or all booleans. In YAML, quote text such as 'NO' and '007'.") %}
    {% endif %}
    {% do bin2sql._require_distinct(caller_name, 'groups', sets) %}

    {% set rules = [] %}
    {% for members in groups %}
        {% do rules.append([bin2sql._compare(column, type, 'in', members), loop.index0]) %}
    {% endfor %}
    {% if rare %}
        {% do rules.append([bin2sql._compare(column, type, 'in', rare), -1]) %}
    {% endif %}
    {% do rules.append([bin2sql._is_present(column, type), -2]) %}
    {% set shape = {'size': groups | length, 'edges': none, 'groups': groups} %}
    {{ return(bin2sql._feature(caller_name, column, type, rules, shape, special, {'rare': -1, 'unseen': -2}, merge)) }}
{% endmacro %}


{% macro _require_distinct(caller_name, argument, sets) %}
    {% set seen = {} %}
    {% for value in bin2sql._flatten(sets) %}
        {% if value | string in seen %}
            {% do bin2sql._refuse(caller_name, argument, bin2sql._spell(value) ~ ' is listed twice. Keep it in one place.') %}
        {% endif %}
        {% do seen.update({value | string: true}) %}
    {% endfor %}
{% endmacro %}


{# `shape` has the number of intervals or groups as `size`, and what their labels are made from. #}
{% macro _feature(caller_name, column, type, rules, shape, special, reserved, merge) %}
    {% if merge is not mapping %}
        {% do bin2sql._refuse(caller_name, 'merge', "expected a mapping, such as {'missing': 0}.") %}
    {% endif %}

    {# Hive's vectorizer can make NULL of a CASE with a single WHEN. #}
    {% set rules = rules if rules[1:] else [['(' ~ column ~ ') is null', -3]] + rules %}
    {% set reserved, rules = dict(reserved, missing=-3), rules + [[none, -3]] %}
    {% for codes in special %}
        {% do reserved.update({'special_' ~ loop.index0: -3 - loop.index}) %}
        {% do rules.insert(loop.index0, [bin2sql._compare(column, type, 'in', codes), -3 - loop.index]) %}
    {% endfor %}

    {% set bins, names = [], {} %}
    {% for id in range(shape.size) %}
        {% do bins.append(id) %}
    {% endfor %}
    {% set reached = rules | map('last') | list + merge.values() | list %}
    {% for key, id in reserved.items() %}
        {% do names.update({id: key}) %}
        {% if key not in merge and id in reached %}
            {% do bins.append(id) %}
        {% endif %}
    {% endfor %}

    {% set redirects = {} %}
    {% for key, id in merge.items() %}
        {% do bin2sql._require_among(caller_name, 'merge', key, reserved | list) %}
        {% do bin2sql._require_among(caller_name, 'merge', id, bins) %}
        {% do redirects.update({reserved[key]: id | int}) %}
    {% endfor %}
    {{ return(dict(shape, type=type, rules=rules, bins=bins, special=special, reserved=reserved, names=names, redirects=redirects)) }}
{% endmacro %}


{# `results` has the SQL for each bin, by its id. #}
{% macro _case(feature, results) %}
    {% set lines = [] %}
    {% for condition, id in feature.rules %}
        {% set start = 'else ' if condition is none else 'when ' ~ condition ~ ' then ' %}
        {% do lines.append(start ~ results[feature.redirects.get(id, id)]) %}
    {% endfor %}
    {{ return('case\n        ' ~ lines | join('\n        ') ~ '\n    end') }}
{% endmacro %}
