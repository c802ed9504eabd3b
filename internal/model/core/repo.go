package core

// RepoClass is that of the claim which every repository makes, and every package follows.
// A failed repository does not block the packages that are already right.
const RepoClass = "repo"
