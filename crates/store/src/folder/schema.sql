-- Format 9 of a run folder's run.sqlite, with episodes.sql and calls.sql. Stored runs must keep
-- opening: a change in any of them raises the format and brings a migration.

CREATE TABLE setups (
    name       TEXT PRIMARY KEY,
    definition TEXT NOT NULL  -- JSON: the agent and the judge options
) STRICT;

CREATE TABLE tasks (
    id           TEXT NOT NULL,
    hash         TEXT NOT NULL,  -- empty for a task that is only known from a table
    title        TEXT NOT NULL,
    locator      TEXT NOT NULL,  -- an id or a path that finds the task again
    suite_commit TEXT,
    family       TEXT,           -- shared by tasks that are one problem at different sizes
    category     TEXT,           -- its first tag
    kind         TEXT,           -- 'kernel', 'program' or 'patch'
    original_language TEXT,
    original     TEXT,           -- the code that a candidate replaces
    has_speed    INTEGER,        -- 0 for a patch task without a benchmark
    has_expert   INTEGER,
    suite_url    TEXT,           -- the repository that has suite_commit
    PRIMARY KEY (id, hash)
) STRICT;

-- Rows are only ever added. Of those with one set-up, task and repeat, the last one counts.
CREATE TABLE trials (
    id        INTEGER PRIMARY KEY,
    setup     TEXT NOT NULL REFERENCES setups (name),
    task      TEXT NOT NULL,
    task_hash TEXT NOT NULL,
    repeat    INTEGER NOT NULL DEFAULT 0,
    status    TEXT NOT NULL,  -- the verdict's, or 'missing'
    language  TEXT,
    source    TEXT,
    verdict   TEXT,           -- JSON, as `fairlap judge --json` prints it
    prepared  TEXT,           -- JSON: the fitted sizes and the calibration
    finished  TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    reason    TEXT,           -- why there is no candidate, where that is known
    reported  TEXT,           -- JSON: an imported result, which stands in place of a verdict
    effort    TEXT,           -- JSON: the tokens, turns and time that the candidate took
    episode   INTEGER REFERENCES episodes (id),
    steps     TEXT,           -- JSON: the best candidates of earlier turns, with their verdicts
    cells     TEXT,           -- JSON: the cells of an imported row that have no other place
    FOREIGN KEY (task, task_hash) REFERENCES tasks (id, hash)
) STRICT;

CREATE INDEX trials_by_task ON trials (setup, task, repeat);
