vim.g.tend_lsp = false
vim.cmd('edit main.tend')
assert(vim.bo.filetype == 'tend' and vim.bo.commentstring == '# %s' and vim.bo.shiftwidth == 2)

-- Each line is followed by parts of it, with the group of their first character.
local lines = {
  { 'import "./web.tend" as web # "not a string', import = 'Keyword', ['./web'] = 'String', as = 'Keyword', ['not'] = 'Comment' },
  { 'component site(port: int = 0x50, wait = 1h30m) {', component = 'Keyword', int = 'Type', x50 = 'Number', ['30m'] = 'Number' },
  { '  file "/é/${name}" { type = "# \\"x\\" \\${y}", after = @exec["a"] }',
    file = 'Kind', ['${'] = 'Delimiter', name = 'Word', type = 'Field', ['#'] = 'String', ['\\"'] = 'Escape', ['{y'] = 'String', exec = 'Reference' },
  { '  export dir root { mode = null }', export = 'Keyword', dir = 'Kind', root = 'Word', null = 'Constant' },
  { '  let text = """', let = 'Keyword', text = 'Word' },
  { '    "if" ${ {"k": true}["k"] ?? str.upper(s.type) } more', ['if'] = 'String', ['true'] = 'Constant', ['??'] = 'Operator', upper = 'Function', type = 'Word', more = 'String' },
  { '    """ + \'${raw}\\\' + v2', raw = 'String', ['2'] = 'Word' },
  { '  file "never closed' },
  { '  for k in ks {}', ['for'] = 'Keyword', ['in'] = 'Keyword', ks = 'Word' },
}
for number, line in ipairs(lines) do vim.fn.setline(number, line[1]) end
for number, line in ipairs(lines) do
  for part, group in pairs(line) do
    if part ~= 1 then
      local got = vim.fn.synIDattr(vim.fn.synID(number, line[1]:find(part, 1, true), 1), 'name')
      assert(got == 'tend' .. group, ('%s in line %d is %q, not %s'):format(part, number, got, group))
    end
  end
end
print('all is well')
