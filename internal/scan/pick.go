package scan

import (
	"errors"
	"io"
	"strings"

	"github.com/loopwatch/loopwatch/internal/audit"
	"github.com/loopwatch/loopwatch/internal/bundle"
	"github.com/loopwatch/loopwatch/internal/layout"
	"github.com/loopwatch/loopwatch/internal/model"
	"github.com/loopwatch/loopwatch/internal/source"
	"github.com/loopwatch/loopwatch/internal/text"
)

// inputLog is a log that is to be read.
type inputLog struct {
	bundle.Log
	// onlyEvents is set for the log of a workload that is no operator, but prints Kubernetes Events or audit events.
	onlyEvents bool
}

func inputsOf(logs []bundle.Log) []inputLog {
	inputs := make([]inputLog, len(logs))
	for i, log := range logs {
		inputs[i].Log = log
	}
	return inputs
}

// pick returns the logs that are trusted, and those of the workloads that serve would take for operators. It
// names the other workloads. Unlike serve it can look ahead, so it loses none of an operator's first lines.
func (p *pipeline) pick(logs []bundle.Log) (inputs []inputLog, others []string) {
	admission := p.Config.Admission(p.Rules)
	admitted, hasEvents := map[string]bool{}, make([]bool, len(logs))
	for i, log := range logs {
		switch name := log.Source.Operator(); {
		case log.Audit && !log.OfContainer:
			hasEvents[i] = true
		case admission.Excludes(name):
		case !log.Trusted && admission.IsServer(log.Source):
			_, hasEvents[i], _ = sniffOperator(log, admission) // a log that cannot be read is passed over in any case
		case admitted[name]:
		case log.Trusted, admission.ByName(name) != "":
			admitted[name] = true
		default:
			var err error
			if admitted[name], hasEvents[i], err = sniffOperator(log, admission); err != nil {
				p.noteGap(bundle.Gap(log.Name, err))
			}
		}
	}
	named := map[string]bool{}
	for i, log := range logs {
		switch name := log.Source.Operator(); {
		case log.Trusted, admitted[name] && !admission.IsServer(log.Source):
			inputs = append(inputs, inputLog{Log: log})
		case hasEvents[i]:
			inputs = append(inputs, inputLog{Log: log, onlyEvents: true})
		case !named[name] && !admitted[name]:
			named[name], others = true, append(others, name)
		}
	}
	return inputs, others
}

// sniffOperator reads a log up to the first line that only an operator writes.
func sniffOperator(log bundle.Log, admission source.Admission) (isOperator, hasEvents bool, err error) {
	in, err := log.Open()
	if err != nil {
		return false, false, err
	}
	defer in.Close()
	// The empty record keeps a text that starts with an Event from being taken for a batch of them.
	hasOperatorPhrase := func(s string) bool {
		by, _ := admission.ByRecords([]model.Record{{}, {Line: s}})
		return by != ""
	}
	holdsEvents := func(s string) bool { return layout.MayBeEvent(s) || audit.MayHold(s) }
	var block []byte
	for blocks := (blockReader{r: in}); err == nil; {
		block, err = blocks.next(block)
		// Most blocks are ruled out at once.
		lines := text.Borrow(block)
		hasEvents = hasEvents || holdsEvents(lines)
		if !hasOperatorPhrase(lines) {
			continue
		}
		for line := range strings.Lines(lines) {
			if hasOperatorPhrase(line) && !holdsEvents(line) {
				return true, hasEvents, nil
			}
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return false, hasEvents, err
}

// pickOperators returns the inputs to read, and notes the workloads that are passed over.
func (p *pipeline) pickOperators() []inputLog {
	inputs, others := p.pick(p.contents.Logs)
	if len(others) > 0 {
		p.contents.Skipped[bundle.NotOperator] = others
	}
	p.Size.Store(totalSize(inputs))
	return inputs
}

// totalSize is 0 if the size of any input is not known.
func totalSize(inputs []inputLog) (size int64) {
	for _, input := range inputs {
		if input.Size == 0 {
			return 0
		}
		size += input.Size
	}
	return size
}
