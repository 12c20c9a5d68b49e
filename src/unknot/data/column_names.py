"""What a column's English name says that it holds. Numbers alone cannot tell a code from a dose."""

import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_DURATION = re.compile(
    r"time|durat(?:ion)?|days?|weeks?|months?|years?|tenure|survival|follow ?up"
    r"|\b(?:t|tte|ttr|fu|fup|lenfol|dur|yrs|surv|os|pfs|dfs|rfs|spell)\b"
)
_SURVIVAL = re.compile(r"durat|surviv|follow ?up|time to|\b(?:futime|tte|os|pfs|dfs|spell)\b")
_FOLLOW_UP = re.compile(r"follow ?up|\bfup?\b")
_SAMPLING_WEIGHT = re.compile(
    r"(?:p|per|person|hh|final|survey|svy|samp|sample|sampling|design|an|psp)(?:weight|wt|wgt|wght)s?"
    r"|wt(?:mec|int)(?:yr)?|wtss(?:all)?"
)
_STATUS = re.compile(
    r"status|stat\b|event|cens(?:or(?:ed|ing)?)?\b|death|dead|died|relaps(?:ed?)?|recur(?:rence)?"
    r"|\b(?:delta|fail(?:ed|ure)?|progress(?:ed|ion)|churn(?:ed)?|arrest(?:ed)?|outcome|observed"
    r"|alive|survived)\b"
)
_DENOMINATOR = re.compile(r"popul|person|at ?risk|\b(?:pop|py|pyr|pyrs|pyears|ptime)\b|^n$")
_AT_RISK = re.compile(
    _DENOMINATOR.pattern + r"|exposure|follow ?up|effort"
    r"|\b(?:futime|time|duration|months|weeks|days|service|holders|area|size)\b"
)
_FILLERS = _words(
    "to of in at is on until study risk obs overall free vital ind indicator flag last contact "
    "surv fu os pfs dfs rfs efs l ln log"
)
_CATEGORIES = _words(
    "race momrace mrace frace ethnic ethnicity ethnicgroup racegrp religion relig denomination "
    "marital maritalstatus "
    "marstat occupation occup occ industry sector region country nationality language province "
    "county city district site center centre clinic hospital species breed variety colour color "
    "brand origin department diagnosis histology celltype bloodtype insurance"
)
_GROUPS = _words(
    "group grp arm treatment treat trt condition type category class code mode choice method "
    "program programme prog party job state status cause"
)
_SUFFIXES = _words("id code cat category group grp type status cd")
_COUNTS = _words("count counts number num n nr visits days cases deaths events admissions")
_MEASURES = _words(
    "score scale rating index percent pct rate mean avg average grade rank age years yrs tenure "
    "seniority experience time duration id mass weight distance dist pain"
)
_CALENDAR = _words("time year month week day hour quarter wave visit period")
_TIME_WORDS = _words(
    "t time timestamp datetime date year yr quarter qtr month week day hour period trend "
    "wave visit occasion"
)
_SEASONS = _words("season quarter qtr month mon day weekday dow hour")
_COORDINATES = (
    _words("lon long lng longitude easting xcoord xcoo"),
    _words("lat latitude northing ycoord ycoo"),
)
_ID_WORDS = _words(
    "id ident identifier subject subj usubj patient participant person individual respondent child "
    "mother family household hh couple pair twin litter animal school classroom teacher firm "
    "company store hospital clinic doctor physician provider site center centre cluster psu "
    "village county state country plot batch customer user judge rater worker pupil herd brood "
    "nest tree chick rat mouse dog cow block stratum cage tank ward practice farm surgeon "
    "therapist donor"
)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _spaced(name: str) -> str:
    return " ".join(words_of(name))


def stem(name: str) -> str:
    """What is left of a name without the words of any time or status: `link` of `link_days`."""
    rest = _STATUS.sub(" ", _DURATION.sub(" ", _spaced(name)))
    return "".join(word for word in rest.split() if word not in _FILLERS)


def names_duration(name: str) -> bool:
    return bool(_DURATION.search(_spaced(name)))


def names_survival(name: str) -> bool:
    """The durations that are most often censored."""
    return bool(_SURVIVAL.search(_spaced(name)))


def names_follow_up(name: str) -> bool:
    """A time, with no word of what was followed. Plain `followup` is as often a second score."""
    is_plain = _FOLLOW_UP.fullmatch(spaced := _spaced(name))
    is_time = spaced in ("futime", "lenfol") or (_FOLLOW_UP.search(spaced) and not is_plain)
    return bool(is_time) and not stem(name)


def names_at_risk(name: str) -> bool:
    """The time or the population in which events are counted."""
    return bool(_AT_RISK.search(_spaced(name)))


def names_entry(name: str) -> bool:
    return "entry" in name.lower() or not {"enter", "start", "tstart"}.isdisjoint(words_of(name))


def names_denominator(name: str) -> bool:
    """The names of amounts at risk that can hardly be anything else."""
    return bool(_DENOMINATOR.search(_spaced(name)))


def names_logarithm(name: str) -> bool:
    words = words_of(name)
    return not {"log", "ln"}.isdisjoint(words) or name.lower().startswith(("log", "ln"))


def names_coordinate(name: str) -> int | None:
    """0 for a column that says how far east a row lies, and 1 for how far north."""
    words = {*words_of(name)}
    return next((at for at, each in enumerate(_COORDINATES) if words & each), None)


def names_age(name: str) -> bool:
    return words_of(name) in (["age"], ["age", "years"], ["age", "yrs"])


def names_weight(name: str) -> bool:
    """Of any kind: a survey's, or a body's."""
    return name.lower() in ("weight", "weights", "wt", "wgt") or names_sampling_weight(name)


def names_sampling_weight(name: str) -> bool:
    return bool(_SAMPLING_WEIGHT.fullmatch(re.sub(r"[\W_\d]", "", name.lower())))


def names_block(name: str) -> bool:
    return not {"block", "blk", "plot", "replicate", "rep"}.isdisjoint(words_of(name))


def names_wait(name: str) -> bool:
    return any(word.startswith(("wait", "delay", "onset")) for word in words_of(name))


def names_status(name: str) -> bool:
    return bool(_STATUS.search(_spaced(name)))


def names_no_event(name: str) -> bool:
    """A status that is 1 where the event did not happen. `cens` and `censor` are used both ways."""
    words = words_of(name)
    is_named = not {"alive", "survived", "censored"}.isdisjoint(words)
    return is_named and {"not", "non", "un", "or", "dead", "discharged"}.isdisjoint(words)


def names_categories(name: str) -> bool:
    """Such as `race` or `mother_race_code`, but not `race_time` or `hospital_days`."""
    words = words_of(name)
    while words[1:] and words[-1] in _SUFFIXES:
        words.pop()
    return bool(words) and words[-1] in _CATEGORIES and not names_count(name)


def names_groups(name: str) -> bool:
    """Groups that may have an order, as doses do, or may not."""
    return not _GROUPS.isdisjoint(words_of(name)[-1:])


def names_count(name: str) -> bool:
    return not _COUNTS.isdisjoint(words_of(name))


def names_measure(name: str) -> bool:
    """Such as a score or an age, which may be whole and yet counts nothing."""
    return not _MEASURES.isdisjoint(words_of(name))


def names_calendar(name: str) -> bool:
    return not _CALENDAR.isdisjoint(words_of(name))


def names_time(name: str) -> bool:
    """A point in time or a period, by which rows might be ordered."""
    return not _TIME_WORDS.isdisjoint(word.removesuffix("s") for word in words_of(name))


def names_birth(name: str) -> bool:
    return any(word in ("dob", "yob", "born") or "birth" in word for word in words_of(name))


def names_dose(name: str) -> bool:
    return words_of(name) in (["dose"], ["amt"])


def names_season(name: str) -> bool:
    return not _SEASONS.isdisjoint(words_of(name))


def names_wave(name: str) -> bool:
    """A time that starts again for each unit of a panel, and not within one series as months do."""
    return not {"year", "yr", "wave", "visit", "occasion"}.isdisjoint(words_of(name))


def names_id(name: str) -> bool:
    words = words_of(name)
    if words[1:] and words[-1] in ("no", "nr", "num", "number", "code", "name"):
        words.pop()
    if not words or (name[-1].isdigit() and "id" not in words):  # `rater2` holds ratings.
        return False
    return words[0] == "id" or not _ID_WORDS.isdisjoint([words[-1], words[-1].removesuffix("id")])
