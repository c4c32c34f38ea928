def test_an_example_opens_and_matches_with_one_click(app):
    app.push(app.window.welcome.cards["town"])
    app.settle()
    assert app.window.verdict.word.text() == "Reliable"
    assert app.table.pairs.rowCount() == len(app.project.result.pairs) > 50
