package bundle

import (
	"bytes"
	"cmp"
	"io"
	"slices"
)

// maxCompared bounds the logs of one workload, with the same first line, that a log is compared with.
const maxCompared = 8

// withoutDuplicates drops each log that another holds in full: one file under two paths, or one
// pod's bytes in two places. A copy that was made a moment later is longer, and is then the one kept.
// Equal logs of different workloads are no copies.
func (c *collector) withoutDuplicates(files []*file) []*file {
	// Only logs with the same key are compared. The owner is the log's pod, or else its workload.
	// A pod's log is also listed with no owner, where a log whose pod is not known can find it.
	type key struct {
		firstLine uint64
		owner     string
	}
	kept, onDisk, duplicates := map[key][]*file{}, map[string]bool{}, map[*file]bool{}
	bestPlacedFirst := func(a, b *file) int {
		return cmp.Or(cmp.Compare(b.place, a.place), cmp.Compare(b.Source.ContainerID, a.Source.ContainerID), cmp.Compare(a.Name, b.Name))
	}
	for _, f := range slices.SortedStableFunc(slices.Values(files), bestPlacedFirst) {
		if f.Named {
			continue
		}
		own, anyPod := key{f.head.firstLine, cmp.Or(f.Source.Pod, f.Source.Operator())}, key{firstLine: f.head.firstLine}
		originals := kept[own]
		if f.place == unplaced {
			originals = slices.Concat(originals, kept[anyPod])
		}
		if onDisk[f.onDisk] || slices.ContainsFunc(originals, func(original *file) bool { return original.mergeDuplicate(f) }) {
			duplicates[f] = true
			c.skip(Duplicate, f.Name)
			continue
		}
		onDisk[f.onDisk] = f.onDisk != ""
		if len(kept[own]) < maxCompared {
			kept[own] = append(kept[own], f)
		}
		if f.place != unplaced && len(kept[anyPod]) < maxCompared {
			kept[anyPod] = append(kept[anyPod], f)
		}
	}
	return slices.DeleteFunc(files, func(f *file) bool { return duplicates[f] })
}

// mergeDuplicate reports whether one of two logs is a prefix of the other. If so, f is left with the longer one.
func (f *file) mergeDuplicate(other *file) bool {
	if f.place == other.place && f.place != unplaced && (f.Source.Namespace != other.Source.Namespace || f.Source.Container != other.Source.Container) {
		return false
	}
	own, err := f.Open()
	if err != nil {
		return false
	}
	defer own.Close()
	theirs, err := other.Open()
	if err != nil {
		return false
	}
	defer theirs.Close()
	const blockSize = 32 << 10
	for a, b := make([]byte, blockSize), make([]byte, blockSize); ; {
		n, _ := io.ReadFull(own, a) // a failure ends the text here, and is reported when the log is read
		m, _ := io.ReadFull(theirs, b)
		switch common := min(n, m); {
		case !bytes.Equal(a[:common], b[:common]):
			return false
		case m > n:
			f.Name, other.Name = other.Name, f.Name
			f.Open, f.Size = other.Open, other.Size
			return true
		case common < blockSize:
			return true
		}
	}
}
