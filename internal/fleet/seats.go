package fleet

// Seats is elections and cluster-wide locks.
type Seats interface{}
