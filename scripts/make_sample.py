"""Write a SYNTHETIC corpus as bilibili XML, for `make run` and the tests. No viewer posted any of it.

Each made-up video is a row of scenes, and each scene draws its comments from one kind of reaction. Slang and plain
wording share few characters, so only their timing says that they belong together.
"""

import random
import sys
from pathlib import Path
from xml.sax.saxutils import escape

REACTIONS = {
    "cute": "awsl 啊我死了 太可爱了 萌化了 心都化了 好萌 可爱到犯规 想抱回家 血槽已空 kawaii",
    "funny": "233333 哈哈哈哈 笑死我了 xswl 太好笑了 笑出声 草 肚子疼 绷不住了 hhhh",
    "sad": "泪目 看哭了 眼泪止不住 好感动 破防了 呜呜呜 纸巾不够用 鼻子一酸 QAQ 好虐",
    "warning": "前方高能 注意要来了 胆小慎入 弹幕护体 非战斗人员撤离 名场面预警 做好准备 音量调小",
    "effects": "五毛特效 画面太假了 经费不足 这也太粗糙 抠图痕迹明显 剧组没钱 一眼绿幕 贴图感人",
    "skill": "666 太厉害了 yyds 神仙操作 tql 大佬牛啊 给跪了 技术真强 瑞思拜",
    "food": "看饿了 想吃 深夜放毒 口水流下来 好香啊 点外卖去 馋死 减肥失败",
    "music": "开口跪 真好听 耳朵怀孕 求歌名 单曲循环 bgm好评 唱得真棒 神曲",
    "romance": "kswl 好甜 在一起 狗粮管饱 民政局搬来了 嗑到了 快结婚 姨母笑",
    "ending": "完结撒花 感谢陪伴 下季再见 舍不得 期待续集 辛苦了 有缘再会 88",
}
_OPENINGS = ["", "", "", "", "", "真的", "这里", "哇"]
_CLOSINGS = ["", "", "", "", "", "！", "啊", "。。"]


def write_sample(folder: Path, videos: int = 80, scenes: int = 25, seed: int = 0) -> None:
    chance = random.Random(seed)
    folder.mkdir(parents=True, exist_ok=True)
    for video in range(1, videos + 1):
        lines = []
        for scene in range(scenes):
            phrases = chance.choice(list(REACTIONS.values())).split()
            for _ in range(chance.randint(4, 12)):
                text = chance.choice(_OPENINGS) + chance.choice(phrases) + chance.choice(_CLOSINGS)
                offset, sender = 30 * scene + chance.uniform(0, 5), f"{chance.getrandbits(32):08x}"
                fields = f"{offset:.3f},1,25,16777215,1700000000,0,{sender},{video * 100_000 + len(lines)}"
                lines.append(f'<d p="{fields}">{escape(text)}</d>')
        head = f'<?xml version="1.0" encoding="UTF-8"?><i><chatid>{video}</chatid><source>synthetic</source>'
        (folder / f"synthetic-{video:03}.xml").write_text("\n".join([head, *lines, "</i>"]), encoding="utf-8")


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))
    print(f"Wrote a synthetic sample to {sys.argv[1]}", file=sys.stderr)
