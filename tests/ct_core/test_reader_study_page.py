from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect
from streamlit.testing.v1 import AppTest

from core.ct.reader_study.store import ReaderStudy
from tests.browser import click, download, open_tab, settle, visit
from tests.ct_core.reader_studies import new_study, read_phase


def answer(page, heading, rating):
    expect(page.get_by_text(heading)).to_be_visible()
    settle(page)
    page.get_by_text(rating).click()
    click(page, "Save and continue")


def test_a_reader_stops_resumes_waits_and_is_then_aided(app, page):
    study = new_study(2, folder=app.home / "reader-studies/trial", images=True)
    sent = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda data: sent.append(data)))
    visit(page, app, "reader-study")
    page.get_by_label("Your name or code").fill("**A**")
    page.get_by_role("spinbutton").fill("12")
    click(page, "Join the study")
    click(page, "Save and continue")
    expect(page.get_by_text("Choose one of the six answers")).to_be_visible()
    expect(page.get_by_text("Axial 3/4")).to_be_visible()
    answer(page, "Unaided: case 1 of 2", "Probably benign")
    expect(page.get_by_text("Unaided: case 2 of 2")).to_be_visible()

    visit(page, app, "reader-study")
    click(page, "**A**")
    answer(page, "Unaided: case 2 of 2", "Probably benign")
    expect(page.get_by_text("Your reads with the model open on")).to_be_visible()
    assert b"CA-125" in b"".join(sent)
    assert not any(secret in b"".join(sent) for secret in (b"MRN1", b"MRN2", b"83%", b"too small"))

    earlier = ReaderStudy(study.folder, lambda: datetime.now(UTC) - timedelta(days=31))
    read_phase(earlier, earlier.enrol("B", 2).name, lambda task: 2)
    click(page, "Change reader")
    page.get_by_role("button", name="B", exact=True).click()
    click(page, "Begin reading with the model")
    for position in (1, 2):
        expect(page.get_by_text(f"With the model: case {position} of 2")).to_be_visible()
        malignant = study.next_task("B").case == 2
        expect(
            page.get_by_text("malignancy: 83%" if malignant else "gives no probability")
        ).to_be_visible()
        answer(
            page,
            f"case {position} of 2",
            "Definitely malignant" if malignant else "Definitely benign",
        )
    expect(page.get_by_text("all your reads are saved")).to_be_visible()

    open_tab(page, "Progress and results")
    click(page, "Close the study")
    click(page, "Close it and show the results")
    expect(
        page.get_by_text("right in 50% of cases unaided and 100% with the model")
    ).to_be_visible()
    assert len(download(page, "Every read").splitlines()) == 7


def test_the_example_has_results_to_show(app, page):
    visit(page, app, "reader-study")
    click(page, "Load example")
    page.get_by_text("12 simulated cases").wait_for(timeout=180_000)
    settle(page)
    open_tab(page, "Progress and results")
    click(page, "Close the study")
    click(page, "Close it and show the results")
    expect(page.get_by_text("say nothing about radiologists")).to_be_visible()
    expect(page.get_by_role("cell", name="Krippendorff's alpha")).to_have_count(3)


def test_when_shared_a_reader_is_the_signed_in_user_and_no_one_else(monkeypatch):
    study = new_study(2, images=True)
    study.enrol("other@example.org", 3)
    monkeypatch.setattr("pages.reader_study_parts.reading.signed_in_user", lambda: "me@example.org")
    monkeypatch.setattr("pages.reader_study_parts.reading.show_viewer", lambda *_, **__: None)
    for module in ("reader_study", "reader_study_parts.overview"):
        monkeypatch.setattr(f"pages.{module}.is_administrator", lambda: False)
    app = AppTest.from_string(
        "from pages.reader_study import render; render()", default_timeout=60
    ).run()
    assert [button.label for button in app.button] == ["Join the study"] and not app.text_input
    app.number_input[0].set_value(4)
    app.button[0].click().run()
    app.radio[0].set_value(5)
    app.button[0].click().run()
    assert [(one.reader.name, one.unaided) for one in study.standings()] == [
        ("me@example.org", 1),
        ("other@example.org", 0),
    ]
    study.close()
    assert "An administrator can share" in app.run().info[0].value
