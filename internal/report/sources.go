package report

import (
	"io/fs"
	"path"
	"slices"
	"strings"
)

// maxSourceFiles bounds the files of a checkout that are looked through. Beyond it, a place is given as the log has it.
const maxSourceFiles = 200_000

// sourceIndex finds the file of a log statement in a checkout. A log gives only the end of
// its path, as zap and klog do, or its whole path on the machine that built the operator.
type sourceIndex struct {
	checkout fs.FS
	// byName is made when it is first needed.
	byName map[string][]string
}

// find returns the first of the callers that lies in the checkout, or else the first that is no library's.
func (x *sourceIndex) find(callers []string) (file, line string) {
	callers = slices.DeleteFunc(slices.Clone(callers), isLibrary)
	for _, caller := range callers {
		logged, line, _ := strings.Cut(caller, ":")
		if file := x.lookUp(logged); file != "" {
			return file, line
		}
	}
	// This is how zap gives the place of controller-runtime's own lines.
	if callers = slices.DeleteFunc(callers, func(caller string) bool { return strings.HasPrefix(caller, "controller/controller.go:") }); len(callers) > 0 {
		file, line, _ = strings.Cut(callers[0], ":")
	}
	return file, line
}

func isLibrary(caller string) bool {
	return strings.Contains(caller, "@v") || strings.Contains("/"+caller, "/vendor/")
}

// lookUp returns the one file whose path shares the longest end with the logged one, or "".
func (x *sourceIndex) lookUp(logged string) (found string) {
	if x.byName == nil {
		x.index()
	}
	for _, file := range x.byName[path.Base(logged)] {
		switch {
		case strings.HasSuffix("/"+logged, "/"+file) && len(file) > len(found):
			found = file
		case !strings.HasSuffix(file, "/"+logged):
		case found != "":
			return ""
		default:
			found = file
		}
	}
	return found
}

func (x *sourceIndex) index() {
	x.byName = map[string][]string{}
	files := 0
	_ = fs.WalkDir(x.checkout, ".", func(name string, entry fs.DirEntry, _ error) error {
		switch files++; {
		case files > maxSourceFiles:
			return fs.SkipAll
		case entry == nil: // the checkout cannot be read, so it has no file to point at
		case !entry.IsDir():
			x.byName[entry.Name()] = append(x.byName[entry.Name()], name)
		case name != "." && strings.HasPrefix(entry.Name(), "."), entry.Name() == "vendor", entry.Name() == "node_modules":
			return fs.SkipDir
		}
		return nil
	})
}
