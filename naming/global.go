package naming

// globalLabelLength leaves room for a long zone after two such labels.
const globalLabelLength = 40

// GlobalHost is the label under which clusters keep the records behind a host that they share.
func GlobalHost(host string) string {
	return hashed(globalLabelLength, []string{host}, "host", host)
}

// GlobalLeaf is the label of one destination's records.
func GlobalLeaf(destination string) string {
	return hashed(globalLabelLength, []string{destination}, "leaf", destination)
}

// GlobalPart names something that clusters share by what it holds, so that all of them arrive at one name.
func GlobalPart(kind string, content ...string) string {
	return hashed(globalLabelLength, []string{kind}, content...)
}
