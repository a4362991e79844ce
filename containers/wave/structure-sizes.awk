# From vulkan_core.h and then vk.xml: a `case` with the size of each structure that may extend VkDeviceCreateInfo.
NR == FNR {
    if ($1 == "typedef" && $2 == "struct") declared[$3] = 1
    if ($1 ~ /^VK_STRUCTURE_TYPE_/ && previous !~ /^#if/) declared[$1] = 1
    previous = $0
    next
}
/<type category="struct"/ {
    name = ""
    if (/structextends="[^"]*VkDeviceCreateInfo/ && match($0, / name="[^"]*/))
        name = substr($0, RSTART + 7, RLENGTH - 7)
}
(name in declared) && match($0, /values="VK_STRUCTURE_TYPE_[^"]*/) {
    type = substr($0, RSTART + 8, RLENGTH - 8)
    if (type in declared) print "case " type ": return sizeof(" name ");"
    name = ""
}
