"""VQA v2 and COCO: reading them, and building logically composed questions from them."""
