"""With no near match to suggest, the error for a misspelt key lists every key."""


def get_close_matches(word, possibilities, n):
    return []
