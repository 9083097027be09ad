-- The columns that format 9 adds to `calls`.

ALTER TABLE calls ADD COLUMN finish TEXT; -- why the reply ended, in the provider's word
ALTER TABLE calls ADD COLUMN spend REAL;  -- at the set-up's prices
ALTER TABLE calls ADD COLUMN items TEXT;  -- JSON: the reply as it is sent back, until the episode ends

UPDATE calls SET spend = (
    SELECT (tokens_input * (definition ->> '$.prices.input')
        + ifnull(tokens_cache_read, 0) * ifnull(definition ->> '$.prices.cache_read', definition ->> '$.prices.input')
        + ifnull(tokens_cache_write, 0) * ifnull(definition ->> '$.prices.cache_write', definition ->> '$.prices.input')
        + tokens_output * (definition ->> '$.prices.output')) / 1e6
    FROM episodes JOIN setups ON name = setup WHERE episodes.id = episode
);
