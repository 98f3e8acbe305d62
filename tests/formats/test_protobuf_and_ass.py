def test_protobuf_fields(reader, protobuf):
    content = protobuf({1: 99, 2: 1500, 3: 5, 6: "ab", 7: "好", 8: 1600000000, 26: 7, 40: "new"}, {1: 5, 7: "零"})
    first, second = reader.rows(content + b"\x2a\x02\x08\x01")
    assert list(first.values()) == ["bili-cid7", "99", 1.5, "好", "ab", 1600000000, 5, None]
    assert (second["video_id"], second["offset_s"]) == ("bili-cid7", 0)


def test_protobuf_damage_costs_one_record(reader, protobuf):
    a, b, c = (protobuf({1: n, 2: n * 1000, 7: text}) for n, text in enumerate("abc", 1))
    too_long = b[:1] + bytes([b[1] + len(c)]) + b[2:]
    for damaged in b[:-2], b"\xff" * 20, too_long:
        assert reader.comments(a + damaged + c) == [(1, "a"), "malformed", (3, "c")]
    assert reader.comments(a + b[:-1]) == [(1, "a"), "malformed"]
    assert reader.comments(protobuf({1: 1, 2: -5, 7: "a"}, {1: 2, 7: b"\xff"})) == ["impossible_offset", "undecodable"]


def test_a_quiet_segment_is_no_error(reader):
    assert reader.rows(b"", "quiet.so") == reader.rows(b"\x10\x01", "closed.so") == []


def test_ass(reader):
    content = r"""[Script Info]
[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Dialogue: 0,0:01:02.25,0:01:09.00,R2L,,0,0,0,,{\move(1,2,3,4)}a,\hb\N\{c\}
Comment: 0,0:00:01.00,0:00:09.00,R2L,,0,0,0,,not shown
Dialogue: 0,0:00:01.00,0:00:09.00,R2L,,0,0,0,,{\p1}m 0 0 l 9 9
Dialogue: 0,0:00:0"""
    assert reader.comments(content) == [(62.25, "a, b\n{c}"), "script", "malformed"]
