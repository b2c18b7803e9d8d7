<?xml version="1.0" encoding="UTF-8"?>
{% macro feedback(name) -%}
<setOutcomeValue identifier="FEEDBACKBASIC"><baseValue baseType="identifier">{{ name }}</baseValue></setOutcomeValue>
{%- endmacro %}
<assessmentItem xmlns="http://www.imsglobal.org/xsd/imsqti_v2p1" identifier="{{ id }}"
                title="{{ quiz.title }}: {{ item.title }}" adaptive="false" timeDependent="false">
  <responseDeclaration identifier="RESPONSE" cardinality="single" baseType="identifier">
    <correctResponse><value>answer_{{ item.choices.index(item.right) + 1 }}</value></correctResponse>
  </responseDeclaration>
  <outcomeDeclaration identifier="SCORE" cardinality="single" baseType="float">
    <defaultValue><value>0</value></defaultValue>
  </outcomeDeclaration>
  <outcomeDeclaration identifier="FEEDBACKBASIC" cardinality="single" baseType="identifier"/>
  <outcomeDeclaration identifier="MAXSCORE" cardinality="single" baseType="float">
    <defaultValue><value>1</value></defaultValue>
  </outcomeDeclaration>
  <itemBody>
    <div>{{ item.html }}</div>
    <choiceInteraction responseIdentifier="RESPONSE" maxChoices="1" shuffle="true">
      {% for choice in item.choices %}
      <simpleChoice identifier="answer_{{ loop.index }}"><p>{{ choice.html }}</p></simpleChoice>
      {% endfor %}
    </choiceInteraction>
  </itemBody>
  <responseProcessing>
    <responseCondition>
      <responseIf>
        <match><variable identifier="RESPONSE"/><correct identifier="RESPONSE"/></match>
        <setOutcomeValue identifier="SCORE"><variable identifier="MAXSCORE"/></setOutcomeValue>
        {{ feedback("correct_fb") }}
      </responseIf>
      <responseElse>{{ feedback("incorrect_fb") }}</responseElse>
    </responseCondition>
  </responseProcessing>
  <modalFeedback outcomeIdentifier="FEEDBACKBASIC" identifier="correct_fb" showHide="show">
    <div><p>{{ item.right.why }}</p></div>
  </modalFeedback>
  {# Blackboard has one text for every wrong option, so that text goes through them all. #}
  <modalFeedback outcomeIdentifier="FEEDBACKBASIC" identifier="incorrect_fb" showHide="show">
    <div>
      {% for choice in item.choices if not choice.is_right %}
      <p><strong>If you chose “{{ choice.html }}”:</strong> {{ choice.why }}</p>
      {% endfor %}
    </div>
  </modalFeedback>
</assessmentItem>
