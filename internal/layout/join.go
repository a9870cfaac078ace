package layout

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/loopwatch/loopwatch/internal/model"
)

// MaxRecord bounds a record, in bytes. What a longer one holds beyond it is not read.
const MaxRecord = 256 << 10

// Entry is one record's text, with where it came from.
type Entry struct {
	Source *model.Source
	// Line is where the record starts in its file, from 1.
	Line int
	// Time is the envelope's, in Unix nanoseconds, or 0.
	Time int64
	Text string
	// Partial is set for the start of a line whose end never came.
	Partial bool
}

// Joiner makes records of one process's lines. It joins the pieces of a long
// line and the lines of pretty-printed JSON, and splits JSON lists into their
// items. Its fields are exported so that it can be stored.
type Joiner struct {
	// Piece is the start of a line whose end has not come yet.
	Piece *Entry
	// Held are the lines of an object that is still open, Size their bytes, and Depth its open brackets.
	Held        []Entry
	Size, Depth int
	// InList is set between the brackets of a list, and up to the end of the object around it.
	InList bool
}

// Push adds a line, and appends to out the records that it completes. Blank lines are dropped.
func (j *Joiner) Push(out []Entry, e Entry, partial bool) []Entry {
	if j.Piece != nil {
		j.Piece.Text += e.Text[:max(0, min(len(e.Text), MaxRecord-len(j.Piece.Text)))]
		e, j.Piece = *j.Piece, nil
	}
	if partial {
		piece := e
		piece.Text = strings.Clone(e.Text)
		j.Piece = &piece
		return out
	}
	text := strings.TrimSpace(e.Text)
	if text == "" {
		return out
	}
	if len(j.Held) > 0 {
		if strings.IndexByte(`"{}[]-0123456789tfn`, text[0]) >= 0 && !Opens(e.Text) && j.Size+len(text) <= MaxRecord {
			return j.hold(out, e, text)
		}
		out = j.Flush(out)
	}
	switch {
	case text == "{" || text == "[{":
		j.InList = j.InList || text == "[{"
		return j.hold(out, e, "{")
	case text == "[":
		j.InList = true
		return out
	case j.InList && strings.IndexByte(`"]}`, text[0]) >= 0:
		j.InList = e.Text != "]" && e.Text != "}"
		return out
	case strings.HasPrefix(text, `[{"`):
		return appendItems(out, e, gjson.Parse(text))
	case isListHead(text) && gjson.Get(text, "items").IsArray():
		return appendItems(out, e, gjson.Get(text, "items"))
	}
	e.Text = e.Text[:min(len(e.Text), MaxRecord)]
	return append(out, e)
}

// Flush appends what is held, line by line, as no more will follow.
func (j *Joiner) Flush(out []Entry) []Entry {
	out = append(out, j.Held...)
	if j.Piece != nil {
		j.Piece.Partial = true
		out = append(out, *j.Piece)
	}
	*j = Joiner{InList: j.InList}
	return out
}

func (j *Joiner) hold(out []Entry, e Entry, text string) []Entry {
	if j.Depth == 1 && text == `"items": [` && !j.InList && (len(j.Held) == 1 || isListHead("{"+j.Held[1].Text)) {
		*j = Joiner{InList: true}
		return out
	}
	reopens := j.Depth == 1 && j.InList && (text == "}, {" || text == "},{")
	if reopens {
		text = "}"
	}
	e.Text = strings.Clone(text)
	j.Held, j.Size = append(j.Held, e), j.Size+len(text)
	j.Depth += depthChange(text)
	if j.Depth > 0 {
		return out
	}
	var whole strings.Builder
	whole.Grow(j.Size)
	for i := range j.Held {
		whole.WriteString(j.Held[i].Text)
	}
	record := j.Held[0]
	record.Text = strings.TrimRight(whole.String(), ",]")
	j.Held, j.Size, j.Depth = j.Held[:0], 0, 0
	out = append(out, record)
	if reopens {
		return j.hold(out, e, "{")
	}
	return out
}

func depthChange(s string) (change int) {
	for at := 0; at < len(s); at++ {
		switch s[at] {
		case '"':
			at += max(quoteEnd(s[at:])-1, 0)
		case '{', '[':
			change++
		case '}', ']':
			change--
		}
	}
	return change
}

func appendItems(out []Entry, e Entry, list gjson.Result) []Entry {
	list.ForEach(func(_, item gjson.Result) bool {
		e.Text = item.Raw[:min(len(item.Raw), MaxRecord)]
		out = append(out, e)
		return true
	})
	return out
}

// isListHead reports whether s starts as the list does that kubectl get -o json prints.
func isListHead(s string) bool {
	return strings.HasPrefix(s, `{"apiVersion"`) || strings.HasPrefix(s, `{"kind"`)
}
