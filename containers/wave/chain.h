// Vulkan's two idioms: chains of structures, and lists that take two calls.
#pragma once

#include <vulkan/vulkan.h>

#include <vector>

template <class Structure> const Structure *find_in_chain(const void *chain, VkStructureType type) {
  auto *link = static_cast<const VkBaseInStructure *>(chain);
  while (link && link->sType != type) link = link->pNext;
  return reinterpret_cast<const Structure *>(link);
}

template <class Head, class Link> void prepend(Head &head, Link &link) {
  link.pNext = const_cast<void *>(static_cast<const void *>(head.pNext));
  head.pNext = &link;
}

// `list` takes a count and an array, as vkEnumeratePhysicalDevices does.
template <class Item, class List> VkResult list_all(std::vector<Item> &items, List list, Item blank = {}) {
  VkResult result;
  do {
    uint32_t count = 0;
    result = list(&count, nullptr);
    items.assign(result == VK_SUCCESS ? count : 0, blank);
    if (items.empty()) break;
    result = list(&count, items.data());
    items.resize(result < 0 ? 0 : count);
  } while (result == VK_INCOMPLETE);
  return result;
}
