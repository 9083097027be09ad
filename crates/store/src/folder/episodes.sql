-- The tables that format 5 brings.

-- Each version of the experiment file.
CREATE TABLE experiments (
    id      INTEGER PRIMARY KEY,
    name    TEXT NOT NULL,
    text    TEXT NOT NULL,
    started TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now'))
) STRICT;

-- An agent's work on one task. It is kept before the submission is judged.
CREATE TABLE episodes (
    id        INTEGER PRIMARY KEY,
    setup     TEXT NOT NULL REFERENCES setups (name),
    task      TEXT NOT NULL,
    task_hash TEXT NOT NULL,
    repeat    INTEGER NOT NULL,
    started   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    effort    TEXT,  -- JSON; NULL until the episode ends, and so for one that was killed
    language  TEXT,
    source    TEXT,
    reason    TEXT,  -- why there is no submission, or why the work ended early
    output    TEXT   -- what an outside agent printed
) STRICT;

CREATE INDEX episodes_by_task ON episodes (setup, task, repeat);

-- Each request to a model. The four counts are disjoint, and NULL is unknown.
CREATE TABLE calls (
    id                 INTEGER PRIMARY KEY,
    episode            INTEGER NOT NULL REFERENCES episodes (id),
    finished           TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    seconds            REAL NOT NULL,
    status             INTEGER,        -- of HTTP
    error              TEXT,           -- a call with one is not charged to the agent
    tokens_input       INTEGER,
    tokens_cache_read  INTEGER,
    tokens_cache_write INTEGER,
    tokens_output      INTEGER,
    tokens_reasoning   INTEGER,        -- a part of tokens_output
    usage              TEXT,           -- JSON, as the provider gave it
    messages           TEXT NOT NULL,  -- JSON: those that no earlier call of the episode had
    reply              TEXT            -- JSON
) STRICT;

CREATE INDEX calls_by_episode ON calls (episode);

-- Each candidate that the agent showed to the judge. None of these verdicts counts in a score.
CREATE TABLE attempts (
    id       INTEGER PRIMARY KEY,
    episode  INTEGER NOT NULL REFERENCES episodes (id),
    turn     INTEGER NOT NULL,  -- the model's replies before it
    language TEXT NOT NULL,
    source   TEXT NOT NULL,
    verdict  TEXT,              -- JSON
    tool     TEXT,              -- with its report, in place of a verdict
    report   TEXT
) STRICT;

CREATE INDEX attempts_by_episode ON attempts (episode);
