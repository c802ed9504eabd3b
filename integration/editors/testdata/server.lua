local function await(what, condition)
  assert(vim.wait(30000, condition, 5), what .. ': ' .. vim.inspect(vim.diagnostic.get()) .. vim.inspect(vim.fn.getline(1, '$')))
end

local function await_faults(buffer, count)
  await(count .. ' diagnostics', function() return #vim.diagnostic.get(buffer) == count end)
  return vim.diagnostic.get(buffer)
end

local function ask(method, params)
  local _, answer = next(assert(vim.lsp.buf_request_sync(0, 'textDocument/' .. method, params or vim.lsp.util.make_position_params(), 30000)))
  assert(not answer.error, vim.inspect(answer.error))
  return answer.result
end

local function apply(edits) vim.lsp.util.apply_text_edits(edits, vim.api.nvim_get_current_buf(), 'utf-16') end

local function expect_line(number, want) assert(vim.fn.getline(number) == want, vim.fn.getline(number)) end

vim.o.virtualedit = 'onemore'
vim.cmd('edit ' .. vim.fn.fnameescape('a é/main.tend'))
local main = vim.api.nvim_get_current_buf()
await('the server', function() return vim.lsp.buf.server_ready() and #vim.lsp.get_active_clients() == 1 end)
assert(vim.bo.fileformat == 'dos')

-- Neovim turns UTF-16 positions into bytes.
local before = 'file "/é😀" { '
vim.fn.setline(4, before .. 'mdoe = "0644" }')
local fault = await_faults(main, 1)[1]
assert(fault.lnum == 3 and fault.col == #before and fault.end_col == #before + 4 and fault.message:find('"mode"'), vim.inspect(fault))

vim.fn.setline(4, before .. 'mo')
vim.fn.cursor(4, #before + 3)
for _, item in ipairs(ask('completion').items) do
  if item.label == 'mode' then apply({ item.textEdit }) end
end
expect_line(4, before .. 'mode = ')

vim.fn.setline(4, before .. 'mode="0644"}')
await_faults(main, 0)
apply(ask('formatting', vim.lsp.util.make_formatting_params()))
expect_line(4, before .. 'mode = "0644" }')
assert(vim.fn.line('$') == 4)

vim.fn.cursor(3, 6)
assert(ask('hover').contents.value:find('A web site.'))
vim.lsp.buf.definition()
await('the definition', function() return vim.fn.expand('%:t') == 'web.tend' end)
assert(vim.fn.line('.') == 2 and vim.fn.expand('<cword>') == 'site')

-- An edit that is not saved shows in the file that imports it.
vim.fn.setline(2, 'component site(root: str, port: int) {')
assert(await_faults(main, 1)[1].message:find('needs port'))
vim.fn.setline(2, 'component site(root: str, port: int = 80) {')
await_faults(main, 0)

assert(#vim.lsp.get_active_clients() == 1)
vim.lsp.stop_client(vim.lsp.get_active_clients())
await('the end', function() return #vim.lsp.get_active_clients() == 0 end)
print('all is well')
