package symname

// LooksUpSymbols knows the functions that return the address of what their second argument names, in another file.
func LooksUpSymbols(name string) bool {
	name = Unversioned(name)
	return name == "dlsym" || name == "dlvsym" || name == "dlfunc"
}
