import random

import pytest

SUBJECTS = {
    "food": "红烧肉 火锅 烧烤 家常菜 厨房 美食 面条 饺子 炒饭 甜品 辣椒 早餐",
    "games": "游戏 攻略 通关 副本 装备 排位 皮肤 关卡 玩家 手柄 存档 怪物",
    "music": "钢琴 吉他 翻唱 歌手 演唱会 旋律 乐队 歌词 和弦 专辑 合唱 节奏",
}


@pytest.fixture(scope="session")
def make_videos():
    """Made-up videos on three plain subjects."""

    def make(count, seed=0):
        draw = random.Random(seed)
        videos = []
        for number in range(count):
            subject = list(SUBJECTS)[number % 3]
            words = draw.sample(SUBJECTS[subject].split(), 6)
            videos.append({"video_id": number, "title": " ".join(words[:3]), "tags": words[3:], "subject": subject})
        return videos

    return make
