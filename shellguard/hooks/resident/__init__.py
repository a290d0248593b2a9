"""A checker that stays in memory. It makes the hooks faster, and changes no answer.

control.py starts and stops it, server.py is its process, and worker.py answers one request in a child.

Shells can open a FIFO without starting a process, but can neither make one nor use a socket. So the
resident keeps slots ready, each a pair of FIFOs that serves one request and is then removed. No name
is used twice, so an answer can reach only the shell that asked, and only for the text it asked about.

    FOLDER/             BASE/NAME, mode 700. BASE is $XDG_RUNTIME_DIR, $TMPDIR or /tmp: the first
                        that starts with a slash. NAME is `folder.name()`, which `init` fills in.
        offer-1         three lines of words: ROOM; the names of variables; the names of slots
        stalled         made by a hook that waited in vain, and removed by a resident that is running
        SLOT/ask        a FIFO
        SLOT/answer     a FIFO
        SLOT/taken      made by the hook that takes the slot

A hook does this. If any step fails it runs `shellguard hook check ... --resident FOLDER`, the cold
path, which answers and then starts a resident if one is wanted and none runs.

1. See that FOLDER is a folder of the user's, not a link, with mode 700 (where reading a mode costs a
   process, once is enough: the resident looks before every answer); that there is no `stalled`;
   and that $PWD is the working directory.
2. Read the offer. ROOM is the most bytes that the hook may write in all: so many can be written without
   waiting, even if nothing reads them.
3. Take the first slot in which it can create `taken` exclusively (noclobber).
4. Open `ask` for reading and writing, so that it cannot block or raise SIGPIPE. Open `answer` likewise,
   then again for reading alone, and close the first: a dead resident now reads as the end of the file.
   See that what was opened are FIFOs, since opening a name that has just gone creates a file.
5. Write the head of the request to `ask`. Each field ends with a NUL:

       WORDS            joined by spaces, see below
       PID              the shell's, which shows whether it sees the same files as the resident
       DIRECTORY        $PWD
       COLUMNS          $COLUMNS
       NAME=VALUE       for each variable of the offer that is exported, and no others
       (empty)

6. Read the line `ready`: the resident is running, and has just verified the folder. Then write

       DEFINITIONS      with --names: what the text's names stand for, see hooks/shell/names.py
       TEXT             which may hold NULs of its own
       SLOT             the slot's name, which no paste can know

7. With --names, while the next line is `variable NAME`, write one field: NAME=VALUE if that variable is
   exported, and otherwise an empty one.
8. Read the line that answers, and close both FIFOs.

A line counts only with its line end, and any may be `cold`: the resident will not say.
A hook waits a second for each at most. If time runs out, it creates `stalled`.

    WORDS                                               the line
    check SHELL [--comments|--no-comments] [--typed]    what the cold path prints, a tab for its line end:
        [--no-hint] [--names]                           the word, a tab, and the hint if any
    agent NAME                                          `pass` if TEXT, that agent's event, is about a routine
                                                        command; else `cold`. Step 7 applies.
    listen TERMINAL                                     `quiet` if for 20 ms no more of a paste has come to
                                                        that device; else `cold`. It reads nothing. For fish.

Shells that stay open across an upgrade keep their old hook, so a change needs a new flag, as --names is,
or an `offer-2`. Without --names, a verdict that needs a variable that is not in the offer is `cold`.
"""
