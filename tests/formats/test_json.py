import json

import pytest

from danvec.formats.source import CHUNK


def youtube(renderer, runs):
    item = {renderer: {"message": {"runs": runs}}}
    return {"replayChatItemAction": {"actions": [{"addChatItemAction": {"item": item}}], "videoOffsetTimeMsec": "1500"}}


SITES = {
    "acfun": [[], [{"c": "1.5,255,1,25,u,1600000000", "m": "好"}]],
    "acfun positioned": [{"c": "1.5,255,7,25,u,1600000000", "m": '{"t":0,"n":"好"}'}],
    "acfun api": {"danmakus": [{"danmakuId": 3, "position": 1500, "body": "好"}]},
    "dandanplay": {"count": 1, "comments": [{"cid": 3, "p": "1.5,1,255,u", "m": "好"}]},
    "dplayer": {"code": 0, "data": [[1.5, 0, 16777215, "u", "好"]]},
    "dplayer style": {"code": 23, "danmuku": [[1.5, "top", "#fff", "", "好"]]},
    "tencent": {"barrage_list": [{"time_offset": "1500", "content": "好"}]},
    "youku": {"data": {"result": [{"playat": 1500, "content": "好"}]}},
    "niconico legacy": [{"ping": {"content": "rs:0"}}, {"chat": {"vpos": 150, "content": "好"}}],
    "niconico v1": {"data": {"threads": [{"id": "5", "fork": "main", "comments": [{"vposMs": 1500, "body": "好"}]}]}},
    "youtube": youtube("liveChatTextMessageRenderer", [{"text": "好"}]),
    "chat-downloader": [{"time_in_seconds": 1.5, "timestamp": 1600000000000000, "message": "好", "author": {"id": 1}}],
    "twitch": {"comments": [{"content_offset_seconds": 1.5, "message": {"body": "好", "fragments": [{"text": "好"}]}}]},
    "crawler": {"message": "ok", "timestamp": 1600000000, "list": [{"timestamp": 1.5, "content": "好"}]},
}


@pytest.mark.parametrize("site", SITES)
def test_sites(reader, site):
    assert reader.comments(json.dumps(SITES[site])) == [(1.5, "好")]


def test_youtube_joins_runs_and_skips_paid_messages(reader):
    runs = [{"text": "a"}, {"emoji": {"emojiId": "😀"}}, {"emoji": {"isCustomEmoji": True, "shortcuts": [":b:"]}}]
    lines = [youtube("liveChatPaidMessageRenderer", runs), youtube("liveChatTextMessageRenderer", runs)]
    assert reader.comments("\n".join(map(json.dumps, lines))) == [(1.5, "a😀:b:")]


def test_protobuf_as_json_omits_a_zero(reader):
    elems = [{"midHash": "ab", "content": "a"}, {"midHash": "ab", "progress": 62250, "content": 2333}]
    assert reader.comments(json.dumps({"elems": elems})) == [(0, "a"), (62.25, "2333")]


@pytest.mark.parametrize(
    "bad", ['{"time": 2.5, "text": "a"b"}', '{"time": 2.5, "te', '{"text": "a"}', '{"time": null, "text": "a"}']
)
@pytest.mark.parametrize("layout", ['{{"comments": [{}, {}, {}]}}', "{}\n{}\n{}\n", "// saved\ncallback([{},{},{}])"])
def test_a_bad_record_costs_only_itself(reader, layout, bad):
    content = layout.format('{"time": 1.5, "text": "前"}', bad, '{"time": 3.5, "text": "后"}')
    assert reader.comments(content) == [(1.5, "前"), "malformed", (3.5, "后")]


def test_a_stray_or_missing_comma_costs_nothing(reader):
    assert reader.comments('[{"time": 1, "text": "a"} {"time": 2, "text": "b"},]') == [(1, "a"), (2, "b")]


def test_cut_short(reader):
    content = '{"episodeId": 4, "comments": [{"p": "1,1,0", "m": "a"}, {"cid": 9, "p": "2,1,0", "m": "b'
    assert reader.comments(content) == [(1, "a"), "malformed"]
    assert reader.column("video_id", content)[0] == "dandanplay-4"


def test_half_an_emoji_becomes_valid_unicode(reader):
    assert reader.comments('[{"time": 1.5, "text": "a\\ud83d"}]') == [(1.5, "a\ufffd")]


def test_a_document_larger_than_the_buffer(reader):
    comments = [{"timestamp": n + 0.5, "content": f'{n}: [{{"', "pad": "x" * 999} for n in range(4 * CHUNK // 1000)]
    rows = reader.rows(json.dumps({"video_info": {"cid": 7}, "danmaku_list": comments}))
    assert [(row["offset_s"], row["text"]) for row in rows] == [(c["timestamp"], c["content"]) for c in comments]
    assert {row["video_id"] for row in rows} == {"bili-cid7"}


def test_episodes_in_one_file_stay_apart(reader):
    episodes = [{"episodeId": n, "comments": [{"p": "1,1,0", "m": "a"}]} for n in (4, 5)]
    assert reader.column("video_id", json.dumps(episodes)) == ["dandanplay-4", "dandanplay-5"]


@pytest.mark.parametrize(
    "content", ["[]", '{"barrage_list": []}', '{"code": 0, "message": "0", "data": {"elems": []}}']
)
def test_a_quiet_video_is_no_error(reader, content):
    assert reader.rows(content) == []


def test_unusual_keys_are_named_and_can_be_set(reader):
    content = '[{"at": 1.5, "text": "a"}]'
    assert "'at', 'text': set read.offset_column" in reader.refusal(content)
    assert reader.comments(content, offset_column="at") == [(1.5, "a")]
