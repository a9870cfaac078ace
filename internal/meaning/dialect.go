package meaning

import (
	"strings"

	"github.com/loopwatch/loopwatch/internal/lexicon"
)

// These aliases keep the many rules that take words short.
type (
	word  = lexicon.Word
	words = lexicon.Words
)

// dialect is the vocabulary of some operators, with caches of the keys, messages and errors that it has read.
type dialect struct {
	*lexicon.Lexicon
	// profilesHash stands for the profiles that it is made of.
	profilesHash         uint64
	keys                 memo[lexicon.Key]
	controllers, loggers memo[lexicon.Controller]
	messages             memo[message]
	errors               memo[errorText]
	// lastKeys are the keys last seen in each place of a line, which the next line most often repeats.
	lastKeys []*lexicon.Key
	scratch  words
}

// memo remembers what was worked out for recent texts. Operators repeat a few
// keys and messages without end, so most lines cost a few look-ups.
type memo[T any] map[string]*T

func (m *memo[T]) get(text string, read func(string) *T) *T {
	const maxTexts, maxLength = 2048, 400
	if known := (*m)[text]; known != nil {
		return known
	}
	if len(text) > maxLength {
		return read(text)
	}
	if *m == nil || len(*m) >= maxTexts {
		*m = memo[T]{}
	}
	text = strings.Clone(text)
	result := read(text)
	(*m)[text] = result
	return result
}

func (d *dialect) keyOf(raw string) *lexicon.Key { return d.keys.get(raw, d.ReadKey) }

func (d *dialect) messageOf(text string) *message { return d.messages.get(text, d.readMessage) }

func (d *dialect) errorOf(text string) *errorText { return d.errors.get(text, d.readError) }

// split returns the first words of a text. They are valid until the next call.
func (d *dialect) split(text string) words {
	d.scratch = d.Split(d.scratch, text)
	return d.scratch
}
