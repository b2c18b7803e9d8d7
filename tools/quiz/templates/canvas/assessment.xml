<?xml version="1.0" encoding="UTF-8"?>
{% macro material(html) -%}
<material><mattext texttype="text/html">{{ html | forceescape }}</mattext></material>
{%- endmacro %}
{% macro field(label, entry) -%}
<qtimetadatafield><fieldlabel>{{ label }}</fieldlabel><fieldentry>{{ entry }}</fieldentry></qtimetadatafield>
{%- endmacro %}
{% macro when(choice) -%}
<conditionvar><varequal respident="response1">option_{{ choice.key }}</varequal></conditionvar>
{%- endmacro %}
<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2">
  <assessment ident="{{ id }}" title="{{ quiz.title }}">
    <qtimetadata>{{ field("cc_maxattempts", "unlimited") }}</qtimetadata>
    <section ident="root_section">
      {% for item in quiz.items %}
      <item ident="{{ id }}-{{ item.name }}" title="{{ item.title }}">
        <itemmetadata>
          <qtimetadata>
            {{ field("question_type", "multiple_choice_question") }}
            {{ field("points_possible", 1) }}
          </qtimetadata>
        </itemmetadata>
        <presentation>
          {{ material("<div>%s</div>" | format(item.html)) }}
          <response_lid ident="response1" rcardinality="Single">
            <render_choice>
              {% for choice in item.choices %}
              <response_label ident="option_{{ choice.key }}">{{ material(choice.html) }}</response_label>
              {% endfor %}
            </render_choice>
          </response_lid>
        </presentation>
        <resprocessing>
          <outcomes><decvar varname="SCORE" vartype="Decimal" minvalue="0" maxvalue="100"/></outcomes>
          {% for choice in item.choices %}
          <respcondition continue="Yes">
            {{ when(choice) }}
            <displayfeedback feedbacktype="Response" linkrefid="option_{{ choice.key }}_fb"/>
          </respcondition>
          {% endfor %}
          {# Canvas takes an option's score from the last condition that names it. #}
          <respcondition continue="No">
            {{ when(item.right) }}
            <setvar varname="SCORE" action="Set">100</setvar>
          </respcondition>
        </resprocessing>
        {% for choice in item.choices %}
        <itemfeedback ident="option_{{ choice.key }}_fb">
          <flow_mat>{{ material("<p>%s</p>" | format(choice.why)) }}</flow_mat>
        </itemfeedback>
        {% endfor %}
      </item>
      {% endfor %}
    </section>
  </assessment>
</questestinterop>
