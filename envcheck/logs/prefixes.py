"""Take off what a launcher, a logger or a log service wrote in front of each line."""

import re

CLOCK = r"[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9})?"
TIME = rf"[0-9]{{4}}[-/][0-9]{{2}}[-/][0-9]{{2}}[T ]{CLOCK}(?:Z|[ ]?[+-][0-9]{{2}}:?[0-9]{{2}})?"
SYSLOG_TIME = rf"(?:[A-Z][a-z]{{2}}|[0-9]{{1,2}}月)[ ]{{1,2}}[0-9]{{1,2}}[ ]{CLOCK}"
KNOWN = re.compile(
    rf"""\n(?:[ ]{{0,8}}(?:
        >                                                                     # Markdown, mail
      | \[(?:rank|default|Rank[ ])[0-9]+\]:? | \[[0-9]+,[0-9]+\]<std(?:out|err)>:  # torchrun, mpirun
      | \([\w.:]{{1,40}}[ ]pid=[^()\n]{{1,60}}\)                              # Ray, vLLM
      | [\w.|-]{{1,50}}(?:(?<=[0-9])[ ]|[ ]{{2}})[ ]*\|(?=[ ]|$)              # docker compose, pm2
      | \#[0-9]+[ ][0-9]+\.[0-9]+ | [0-9]+\.[0-9]s[ \t][0-9]+                  # docker build, Kaggle
      | [^\n:]{{1,120}}?[ \t]{TIME}(?<=\.[0-9]{{7}}Z)                         # GitHub Actions
      | \[pod/[^\]\n]{{1,120}}\] | std(?:out|err)[ ][FP](?=[ ])               # Kubernetes
      | {SYSLOG_TIME}[ ]\S{{1,60}}[ ]\S{{1,60}}:                              # syslog
      | {TIME}[ ][a-z][\w.-]{{0,60}}[ ](?:kernel|[\w.@-]{{1,60}}\[[0-9]+\]):  # the journal
      | {TIME}(?<=\+[0-9]{{2}}:[0-9]{{2}})[ ][a-z][\w.-]{{0,60}}[ ][a-z]\S{{0,60}}:  # rsyslog
      | {TIME}(?<=\.[0-9]{{6}})[ ]-(?=[ ]|$)                                  # ComfyUI
      | \[?{TIME}\]?:? | \[{CLOCK}\] | {CLOCK}[ ](?=[ ]) | \[[ ]*[0-9]+\.[0-9]{{6}}\]             # a time, dmesg
      | [\w./-]{{1,120}}(?:\.(?:log|out|err)|log\.[0-9]+):(?:[0-9]+:)?        # grep -H
      | (?!(?:use_)?(?:fp|bf|b?float)16)                                      # a setting, not a host
        (?:[0-9]{{1,3}}|[a-z][\w-]{{0,20}}[0-9]|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}):(?=[ ]|$)  # srun, pdsh
    )){{1,6}}[ \t]?""",
    re.VERBOSE | re.MULTILINE,
)
# Where stderr is logged, a logger's level, time and place stand before each line of a traceback, and say nothing of it.
# A traceback that was logged as a warning keeps them, since the program survived it.
LOGGED_TRACEBACK = re.compile(
    r"""\n(?:(?![a-z][ ][a-z])[^\n]){0,60}?\b(?:INFO|DEBUG|ERROR|CRITICAL|WARNING/[\w-]+)\b
        (?:(?![ :][A-Z][a-z]|[a-z][ ][a-z])[^\n]){0,90}?(?<=[-:|\])>])
        [ ](?=[ ]{2}|Traceback[ ]|During[ ]handling|The[ ]above
              |(?:[a-z_][\w.]{0,80}\.)?[A-Z]\w{1,40}(?:Error|Exception):[ ])""",
    re.VERBOSE | re.MULTILINE,
)


def without_prefixes(text: str) -> str:
    """The number of lines never changes, and a line keeps the indentation that followed its prefix."""
    return LOGGED_TRACEBACK.sub("\n", KNOWN.sub("\n", "\n" + text))[1:]
