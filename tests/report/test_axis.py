from judgeflow.report.axis import axis_over, name_places


def test_crowded_names_move_apart_and_the_last_give_way():
    axis = axis_over([0, 1])
    places = name_places([0.5] * 6 + [0], [0.5] * 7, axis, axis)
    assert [place and place[1] for place in places] == [
        "50.00%",
        "43.00%",
        "57.00%",
        "36.00%",
        "64.00%",
        None,
        "50.00%",
    ]
