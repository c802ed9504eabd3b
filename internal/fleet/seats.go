package fleet

// Seats is elections and cluster-wide locks.
type Seats interface{}

// ElectionKind is the name of the kind that `while` refers to.
const ElectionKind = "election"
