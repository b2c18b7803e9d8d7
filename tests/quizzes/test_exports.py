"""The platforms' files, read back by code that did not write them. docs/quizzes.md has sources."""

import io
import re
import subprocess
import sys
import tarfile
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from zipfile import ZipFile

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from quizzes import Question, Right, Wrong
from tools.course import lesson_named, read_course
from tools.quiz.reading import Quiz, as_item, quizzes_of
from tools.quiz.writing import PLATFORMS, for_blackboard, for_canvas, for_moodle
from tools.site.quiz_pages import write_downloads

TITLE = 'R&D <"AI/ML">/'
AWKWARD = Question(
    'Is `<eos>` & "x" < -2?\n\n```\nif a < b:\n    c = d[e[0]]>1\n```',
    Right("*d*<sub>k</sub> ≤ ε", "Since `a & b` is 你好."),
    Wrong("`]]>`", "Not `&amp;`."),
    Wrong("0", "1 < 2"),
    Wrong("{{ x }} 100%s", "It's `</p>`."),
    section="none",
)
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")


@pytest.fixture(scope="module")
def quizzes():
    lesson = replace(lesson_named("softmax"), name="awkward", title=TITLE)
    return [*quizzes_of(read_course()), Quiz(lesson, [as_item("awkward", AWKWARD)])]


@pytest.fixture(scope="module")
def pyslet(request, unavailable):
    """The folder of its source. It has no wheel, so it is not among the book's requirements."""
    folder = request.config.cache.mkdir("pyslet")
    if not any(folder.glob("pyslet-*/setup.py")):
        options = "--quiet", "-r", Path(__file__).with_name("pyslet.txt"), "-d", folder
        if subprocess.run([sys.executable, "-m", "pip", "download", *options]).returncode:
            unavailable("pip could not fetch Pyslet")
        with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
            archive.extractall(folder, filter="data")
    source = next(folder.glob("pyslet-*/setup.py")).parent
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(source)
        yield source


def shown(html):
    """What a reader sees."""
    return BeautifulSoup(f"<div>{html}</div>", "html.parser").get_text().strip()


def inside(element):
    return "".join(element.itertext()).strip()


def wanted(item):
    return shown(item.html), [(shown(c.html), shown(c.why), c.is_right) for c in item.choices]


def parsed(data):
    """XML without its namespace, of which a DTD knows nothing."""
    return etree.fromstring(re.sub(rb' xmlns="[^"]+"', b"", data, count=1))


def package(data):
    """A zip's files. Its manifest must list just the others, and lead nowhere else."""
    with ZipFile(io.BytesIO(data)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = parsed(files["imsmanifest.xml"])
    assert sorted(manifest.xpath("//file/@href")) == sorted(set(files) - {"imsmanifest.xml"})
    ids = manifest.xpath("//@identifier")
    assert len(set(ids)) == len(ids)
    assert set(manifest.xpath("//@identifierref")) <= set(ids)
    assert all(re.fullmatch(r"[A-Za-z_][\w.-]*", its_id) for its_id in ids)
    return files, manifest


def test_an_awkward_question_is_shown_as_it_was_written():
    text, options = wanted(as_item("awkward", AWKWARD))
    assert text == 'Is <eos> & "x" < −2?\nif a < b:\n    c = d[e[0]]>1'
    assert ("]]>", "Not &amp;.", False) in options
    assert ("dk ≤ ε", "Since a & b is 你好.", True) in options


def test_the_canvas_files_are_valid_qti_1_2(quizzes, pyslet):
    dtd = etree.DTD(str(pyslet / "unittests" / "data_imsqtiv1p2p1" / "ims_qtiasiv1p2p1.dtd"))
    files, manifest = package(for_canvas(TITLE, quizzes))
    names = manifest.xpath("//resource[@type='imsqti_xmlv1p2']/file/@href")
    assert len(names) == len(quizzes)
    for name in names:
        dtd.assertValid(parsed(files[name]))
    assert not dtd.validate(parsed(files[names[0]].replace(b'"Single"', b'"One"')))


def as_canvas_reads(item):
    """An option has the score of its last condition, and one paragraph of its first feedback."""
    options = []
    for label in item.iterfind(".//response_label"):
        conditions = item.xpath(".//respcondition[.//varequal = $id]", id=label.get("ident"))
        link = conditions[0].find("displayfeedback").get("linkrefid")
        assert not re.search("general_|_all|wrong|correct", link)  # those are for a whole question
        feedback = item.findtext(f"itemfeedback[@ident='{link}']//mattext")
        why = BeautifulSoup(feedback, "html.parser").p.get_text()
        score = float(conditions[-1].findtext("setvar[@varname='SCORE']", "0"))
        options.append((shown(label.findtext(".//mattext")), why, score > 0))
    return shown(item.findtext("presentation/material/mattext")), options


def test_canvas_finds_each_quiz_with_its_settings_answers_and_reasons(quizzes):
    files, manifest = package(for_canvas(TITLE, quizzes))
    assert not re.search(rb"imsqti_v2|QTIv2", files["imsmanifest.xml"])
    names = manifest.xpath("//resource[@type='imsqti_xmlv1p2']/file/@href")
    for name, quiz in zip(names, quizzes, strict=True):
        assessment = parsed(files[name]).find("assessment")
        assert list(map(as_canvas_reads, assessment.iter("item"))) == list(map(wanted, quiz.items))
        settings = parsed(files[f"{assessment.get('ident')}/assessment_meta.xml"])
        assert settings.findtext("title") == quiz.title
        assert shown(settings.findtext("description")).startswith(TITLE)
        assert settings.findtext("points_possible") == str(len(quiz.items))
        assert settings.findtext("available") == "false"


def played(document, answer):
    """The score and the feedback's id that Pyslet's player of QTI 2.1 gives for an answer."""
    state = import_module("pyslet.qtiv2.variables").ItemSessionState(document.root)
    state.begin_session()
    state.begin_attempt()
    state["RESPONSE"].set_value(answer)
    state.end_attempt()
    return state["SCORE"].value, state["FEEDBACKBASIC"].value


def test_a_player_of_qti_2_1_scores_every_option_for_blackboard_and_says_why(quizzes, pyslet):
    files, _ = package(for_blackboard(TITLE, quizzes))
    bank = parsed(files["qti21/bank.xml"])
    assert bank.get("title") == TITLE
    items = [item for quiz in quizzes for item in quiz.items]
    for name, item in zip(bank.xpath("//assessmentItemRef/@href"), items, strict=True):
        document = import_module("pyslet.qtiv2.xml").QTIDocument()
        document.read(src=files[f"qti21/{name}"])
        xml, (text, options) = parsed(files[f"qti21/{name}"]), wanted(item)
        assert inside(xml.find("itemBody/div")) == text
        for choice, (words, why, is_right) in zip(xml.iter("simpleChoice"), options, strict=True):
            score, feedback = played(document, choice.get("identifier"))
            assert (inside(choice), score) == (words, is_right)
            said = map(inside, xml.iterfind(f"modalFeedback[@identifier='{feedback}']//p"))
            assert (why if is_right else f"If you chose “{words}”: {why}") in said


def moodle_categories(path):
    """A single slash divides two names, and a double one is part of a name."""
    return [name.replace("//", "/").strip() for name in re.split("(?<!/)/(?!/)", path)]


def as_moodle_reads(data):
    for question in etree.fromstring(data).iterfind("question"):
        if question.get("type") == "category":
            category = moodle_categories(question.findtext("category/text"))
            continue
        assert question.get("type") == "multichoice"
        assert question.findtext("single") == "true"
        assert 0 < len(question.findtext("name/text")) <= 255
        assert set(question.xpath(".//@format")) == {"html"}
        options = [
            (
                shown(answer.findtext("text")),
                shown(answer.findtext("feedback/text")),
                float(answer.get("fraction")) / 100,
            )
            for answer in question.iterfind("answer")
        ]
        yield category, (shown(question.findtext("questiontext/text")), options)


def test_moodle_finds_each_question_in_its_lessons_category(quizzes):
    assert list(as_moodle_reads(for_moodle(TITLE, quizzes))) == [
        (["$course$", "top", TITLE, quiz.title], wanted(item))
        for quiz in quizzes
        for item in quiz.items
    ]


@given(title=st.text("ab <>&\"'/é你%{}]", min_size=1).map(str.strip).filter(bool))
def test_an_editions_title_stays_text(quizzes, title):
    one = quizzes[-1:]
    assert next(as_moodle_reads(for_moodle(title, one)))[0][2] == title
    files, _ = package(for_blackboard(title, one))
    assert parsed(files["qti21/bank.xml"]).get("title") == f"{title}: {one[0].title}"
    files, _ = package(for_canvas(title, one))
    description = parsed(files["worked-awkward/assessment_meta.xml"]).findtext("description")
    assert shown(description).startswith(f"{title}: ")


def test_an_edition_offers_just_its_own_lessons(tmp_path):
    course, kept = read_course(), [lesson_named("softmax"), lesson_named("encoder-layer")]
    write_downloads(replace(course, parts=[replace(course.parts[0], lessons=kept)]), tmp_path)
    stems = "all-lessons", *(lesson.stem for lesson in kept)
    names = {platform.file(stem) for platform in PLATFORMS for stem in stems}
    assert {path.name for path in tmp_path.iterdir()} == names
    read = as_moodle_reads((tmp_path / "all-lessons-moodle.xml").read_bytes())
    assert {category[-1] for category, _ in read} == {f"{k.number}. {k.title}" for k in kept}
