package edit

func (p *part) Innocuous() bool { return p.Validator.IsZero() }
