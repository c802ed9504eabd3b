package syntax

import "github.com/alecthomas/participle/v2/lexer"

// cursor is a place in a batch of tokens, which ends in EOF. A copy looks ahead.
//
// It stands in for participle's PeekingLexer, which cannot reuse its buffer, and so took half the time of a parse.
type cursor struct {
	batch []lexer.Token
	at    int
}

// refill moves to the start of the next batch. Neither of our lexers fails: they collect their errors.
func (c *cursor) refill(from lexer.Lexer) {
	c.batch, c.at = c.batch[:0], 0
	for {
		token, _ := from.Next()
		if c.batch = append(c.batch, token); token.EOF() {
			return
		}
	}
}

func (c *cursor) peek() *lexer.Token { return &c.batch[c.at] }

func (c *cursor) next() *lexer.Token {
	token := c.peek()
	if c.at < len(c.batch)-1 {
		c.at++
	}
	return token
}

// Next lets participle copy the batch.
func (c *cursor) Next() (lexer.Token, error) { return *c.next(), nil }

// mirror is participle's copy of a batch, which is made only for one that has a keyword statement.
type mirror struct {
	*lexer.PeekingLexer
	start lexer.Checkpoint
}

func mirrorOf(c cursor) *mirror {
	c.at = 0
	tokens, _ := lexer.Upgrade(&c) // A cursor never fails.
	return &mirror{tokens, tokens.MakeCheckpoint()}
}

// seek moves the mirror, or a branch of it, to where c is.
func (m *mirror) seek(tokens *lexer.PeekingLexer, c cursor) {
	if int(tokens.RawCursor()) > c.at {
		tokens.LoadCheckpoint(m.start)
	}
	tokens.FastForward(lexer.RawCursor(c.at - 1))
}
