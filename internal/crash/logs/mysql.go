package logs

import "strings"

// readMySQL reads what follows the address in a frame of MySQL 8.4: "_Z3runP3THD at sql/run.cc:88" or "<unknown>".
// Its unwinder has moved each return address back into the call.
func (f *frame) readMySQL(text string) bool {
	name, position, hasPosition := strings.Cut(text, " at ")
	if name != "<unknown>" && (!hasPosition || !isPosition(position) || strings.Contains(name, " ")) {
		return false
	}
	f.format, f.symbol, f.exact, f.resolved = formatMySQL, known(name), true, hasPosition || f.pc == ^uint64(0) // which ends the list
	return true
}

// mysqlHandlers returns the functions that a crash log starts in. In a server without DWARF, where no frame has a name,
// the first frame's place in one of them is all that gives the load address.
func mysqlHandlers() []string { return []string{"print_fatal_signal", "my_print_stacktrace"} }

// noteServerID reads the "BuildID[sha1]=9f2c41d7" of a crash log, which is that of mysqld and not of its libraries.
func (p *parser) noteServerID(text string) bool {
	if strings.Contains(text, "mysqld got signal") {
		p.files.serverID = ""
	}
	_, id, found := strings.Cut(text, "BuildID[sha1]=")
	if found && span(id, isHex) == len(id) {
		p.files.serverID = strings.Clone(leadingID(id))
	}
	return found
}

// isOtherServer reports whether a frame of MySQL's was placed in a program that the log's build ID denies.
func (ms *modules) isOtherServer(m *module, f *frame) bool {
	isServers := (f.format == formatMySQL && !isLibraryName(m.path)) || (f.format == formatGlibc && baseName(f.module) == "mysqld")
	return isServers && ms.serverID != "" && !m.hasID(ms.serverID)
}
