"""The verbs that a frame is matched against, unless `genre.verbs` names a list of the user's."""

_BY_THEME = {
    "violence": "fighting punching kicking shooting aiming stabbing attacking chasing fleeing arresting dueling",
    "disaster": "exploding burning crashing falling drowning collapsing rescuing",
    "fear": "screaming bleeding hiding lurking haunting crawling trembling threatening biting dying",
    "love": "kissing hugging flirting marrying proposing cuddling dancing",
    "fun": "laughing smiling partying cheering singing playing drinking eating shopping",
    "science": "launching orbiting floating experimenting operating typing building repairing",
    "travel": "walking running jumping climbing swimming driving riding flying sailing marching exploring",
    "talk": "talking arguing shouting whispering phoning teaching interviewing",
    "rest": "staring crying praying sleeping sitting standing reading writing cooking working",
}
VERBS = tuple(verb for verbs in _BY_THEME.values() for verb in verbs.split())
