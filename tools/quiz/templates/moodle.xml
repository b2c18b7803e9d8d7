<?xml version="1.0" encoding="UTF-8"?>
{% macro text(html) -%}
<text>{{ html | forceescape }}</text>
{%- endmacro %}
{# A slash in a category's name is doubled, and a space keeps it from the slashes between names. #}
{% macro category(name) %} {{ name | replace("/", "//") }} {% endmacro %}
<quiz>
  {% for quiz in quizzes %}
  <question type="category">
    <category><text>$course$/top/{{ category(title) }}/{{ category(quiz.title) }}</text></category>
  </question>
  {% for item in quiz.items %}
  <question type="multichoice">
    <name><text>{{ quiz.lesson.number }}.{{ loop.index }} {{ item.title }}</text></name>
    <questiontext format="html">{{ text(item.html) }}</questiontext>
    <defaultgrade>1</defaultgrade>
    <single>true</single>
    <shuffleanswers>true</shuffleanswers>
    <answernumbering>ABCD</answernumbering>
    {% for choice in item.choices %}
    <answer fraction="{{ 100 if choice.is_right else 0 }}" format="html">
      {{ text(choice.html) }}
      <feedback format="html">{{ text(choice.why) }}</feedback>
    </answer>
    {% endfor %}
  </question>
  {% endfor %}
  {% endfor %}
</quiz>
