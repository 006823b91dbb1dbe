"""English forms that no stemmer joins. A question asks "Why did he flee?", and the book says "he fled".

Stored keyword vectors depend on these lists, so a change to them is a change of format.
"""

import re

# Forms that are as often another word are left out: bit, bore, bound, ground, rose, wound, and the "won" of "won't".
_VERBS = """
    arise arose arisen, awake awoke awoken, bear borne, beat beaten, become became, begin began begun, behold beheld,
    bend bent, beseech besought, bid bade bidden, bite bitten, bleed bled, blow blew blown, break broke broken,
    breed bred, bring brought, build built, burn burnt, buy bought, catch caught, choose chose chosen, cling clung,
    come came, creep crept, deal dealt, dig dug, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven,
    dwell dwelt, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled,
    fling flung, fly flew flown, forbid forbade forbidden, foresee foresaw foreseen, foretell foretold,
    forget forgot forgotten, forgive forgave forgiven, forsake forsook forsaken, freeze froze frozen, get got gotten,
    give gave given, go goes went gone, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept,
    kneel knelt, know knew known, lay laid, lead led, lean leant, leap leapt, learn learnt, leave left, lend lent,
    light lit, lose lost, make made, mean meant, meet met, mislead misled, mistake mistook mistaken,
    misunderstand misunderstood, overcome overcame, overhear overheard, overtake overtook overtaken,
    overthrow overthrew overthrown, pay paid, rebuild rebuilt, repay repaid, rewrite rewrote rewritten,
    ride rode ridden, ring rang rung, rise risen, run ran, say said, see saw seen, seek sought, sell sold, send sent,
    shake shook shaken, shine shone, shoot shot, show shown, shrink shrank shrunk, sing sang sung, sink sank sunk,
    sit sat, slay slew slain, sleep slept, slide slid, smell smelt, smite smote smitten, speak spoke spoken,
    speed sped, spend spent, spill spilt, spin spun, spit spat, spoil spoilt, spring sprang sprung, stand stood,
    steal stole stolen, stick stuck, sting stung, stride strode, strike struck stricken, strive strove striven,
    swear swore sworn, sweep swept, swell swollen, swim swam swum, swing swung, take took taken, teach taught,
    tear tore torn, tell told, think thought, throw threw thrown, tread trod trodden, undergo underwent undergone,
    understand understood, undertake undertook undertaken, undo undid undone, uphold upheld, wake woke woken,
    wear wore worn, weave wove woven, weep wept, withdraw withdrew withdrawn, withhold withheld, withstand withstood,
    wring wrung, write wrote written
"""
_NOUNS = """
    calf calves, child children, elf elves, dwarf dwarves, foot feet, goose geese, half halves, knife knives,
    loaf loaves, man men, mouse mice, ox oxen, shelf shelves, thief thieves, tooth teeth, wife wives, wolf wolves,
    woman women, index indices, criterion criteria, phenomenon phenomena
"""
_BASE_OF = {form: forms[0] for forms in map(str.split, f"{_VERBS}, {_NOUNS}".split(",")) for form in forms[1:]}
_LETTERS = re.compile(r"([a-z]+)")


def with_base_forms(text: str) -> str:
    return "".join(_BASE_OF.get(part, part) for part in _LETTERS.split(text.lower()))
