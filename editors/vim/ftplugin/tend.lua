-- Attaches `tend lsp` in Neovim. One server does for all files, since it finds each one's program itself.
if vim.g.tend_lsp == false or vim.g.tend_lsp == 0 or vim.fn.executable('tend') == 0 then
  return
end

local config = { name = 'tend', cmd = { 'tend', 'lsp' } }
if vim.lsp.start then
  vim.lsp.start(config)
  return
end

-- Neovim 0.7 neither reuses a client nor sets omnifunc.
if not (vim.g.tend_client and vim.lsp.get_client_by_id(vim.g.tend_client)) then
  vim.g.tend_client = vim.lsp.start_client(config)
end
vim.lsp.buf_attach_client(0, vim.g.tend_client)
vim.bo.omnifunc = 'v:lua.vim.lsp.omnifunc'
