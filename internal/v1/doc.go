// Package v1 is frozen. It holds the types of the first release, for two uses:
// stored format 1 is a gob of them, and the deprecated names in package detectors
// lead to them. Nothing else may import it, and no name in it may change.
package v1
