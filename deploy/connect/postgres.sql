-- The tables that itemsets.json and suggestions.json fill, and the query for a cart.

CREATE TABLE itemsets (
    key    text    NOT NULL,
    id     text[]  NOT NULL, -- the items, or their digest where they are too long for an index
    items  text[]  NOT NULL,
    length integer NOT NULL,
    count  bigint  NOT NULL,
    PRIMARY KEY (key, id)
);

CREATE TABLE suggestions (
    key        text             NOT NULL,
    item       text             NOT NULL,
    rank       integer          NOT NULL,
    suggestion text             NOT NULL,
    count      bigint           NOT NULL,
    confidence double precision NOT NULL,
    score      double precision NOT NULL,
    PRIMARY KEY (key, item, rank)
);

-- What goes with a cart: SELECT * FROM goes_with('harbour', ARRAY['espresso', 'apple']);
CREATE FUNCTION goes_with(shop text, cart text[], most integer DEFAULT 10)
RETURNS TABLE (suggestion text, score double precision)
LANGUAGE sql STABLE AS $$
    SELECT suggestion, sum(score ORDER BY item COLLATE "C")
    FROM (
        -- While the sink moves a suggestion to another rank, it has two rows. One of them counts.
        SELECT item, suggestion, max(score) AS score
        FROM suggestions
        WHERE key = shop AND item = ANY (cart) AND suggestion <> ALL (cart)
        GROUP BY item, suggestion
    ) AS partners
    GROUP BY suggestion
    ORDER BY 2 DESC, suggestion COLLATE "C"
    LIMIT most
$$;
